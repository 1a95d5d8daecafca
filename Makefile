PREFIX ?= $(HOME)/.local
# Where .ci/install-tools puts what Debian lacks.
TOOLS ?= /opt/local-ci-tools
export PATH := $(PATH):$(TOOLS)/bin:/usr/sbin

SCRIPTS = $(shell git grep --untracked -lE '^\#!(/bin/sh|/usr/bin/env bash)' -- ':!*.rs' ':!*.md')

.PHONY: build test test-real lint demo bench install

build:
	cargo build --release --locked

test:
	cargo test --locked

test-real:
	cargo test --locked --test real -- --test-threads 2

lint:
	cargo fmt --check
	cargo check --locked
	cargo clippy --locked --all-targets --test real -- -D warnings
	shellcheck -x $(SCRIPTS)
	ruff check --no-cache tests

demo: build
	examples/demo.sh target/release/local-ci

bench: build
	benches/run $(ONLY)

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin" "$(DESTDIR)$(PREFIX)/share/man/man1"
	install target/release/local-ci "$(DESTDIR)$(PREFIX)/bin/local-ci"
	target/release/local-ci generate man "$(DESTDIR)$(PREFIX)/share/man/man1"
