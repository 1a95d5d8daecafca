PREFIX ?= $(HOME)/.local
# Where .ci/install-tools puts what Debian lacks.
TOOLS ?= /opt/local-ci-tools
export PATH := $(PATH):$(TOOLS)/bin:/usr/sbin

SCRIPTS = $(shell git grep --untracked -lE '^\#!(/bin/sh|/usr/bin/env bash)' -- ':!*.rs' ':!*.md')

.PHONY: build test test-real lint docs demo bench install

build:
	cargo build --release --locked

test:
	cargo test --locked

test-real:
	cargo test --locked --test real -- --test-threads 2
	RANDOM_ROUNDS=200 cargo test --locked --test cli -- crash:: random_messes

lint:
	cargo fmt --check
	cargo check --locked
	cargo clippy --locked --all-targets --test real -- -D warnings
	shellcheck -x $(SCRIPTS)
	ruff check --no-cache src tests benches benches/run

# Rewrites the pages that are generated from the code. A test checks that they are current.
docs:
	cargo run -q -- generate reference > docs/commands.md
	cargo run -q -- generate config-schema > docs/schemas/config.schema.json
	cargo run -q -- generate checks-schema > docs/schemas/local-ci.schema.json

demo: build
	examples/demo.sh target/release/local-ci

bench: build
	benches/run $(ONLY)

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin" "$(DESTDIR)$(PREFIX)/share/man/man1"
	install target/release/local-ci "$(DESTDIR)$(PREFIX)/bin/local-ci"
	target/release/local-ci generate man "$(DESTDIR)$(PREFIX)/share/man/man1"
