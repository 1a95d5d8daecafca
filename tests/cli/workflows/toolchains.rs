//! The actions that set up a language. The versions here are far above any on a real machine.

use serde_json::json;

use super::{one_job, said, verdict, with_jobs};
use crate::support::{World, read, write, write_script};

/// A program below the home that prints these words, whatever it is asked.
fn install(world: &World, path: &str, words: &str) {
    write_script(&world.home().join(path), &format!("echo '{words}'"));
}

#[test]
fn each_action_finds_the_newest_version_that_fits_on_path_or_with_a_version_manager() {
    for (uses, with, file, ask, expected) in [
        ("actions/setup-python", "python-version: '3.91'", ("", ""), "python -V", "Python 3.91.4"),
        (
            "actions/setup-python",
            "python-version: '3.91', update-environment: false",
            ("", ""),
            "python3 -V | grep -c 3.91 || true",
            "0",
        ),
        (
            "actions/setup-python",
            "python-version-file: pyproject.toml",
            ("pyproject.toml", "[project]\nrequires-python = '>=3.90'"),
            "python3 -V",
            "Python 3.92.1",
        ),
        (
            "actions/setup-python",
            "",
            (".python-version", "\u{feff}3.91\r\n"),
            "python -V",
            "Python 3.91.4",
        ),
        (
            "actions/setup-node",
            "node-version: 90.x",
            ("", ""),
            "echo $(node -v; npm)",
            "v90.2.0 npm of 90.2",
        ),
        ("actions/setup-node", "node-version: 'lts/*'", ("", ""), "bash -lc 'node -v'", "v90.2.0"),
        (
            "actions/setup-node",
            "node-version-file: .nvmrc",
            (".nvmrc", "v90.1"),
            "node -v",
            "v90.1.0",
        ),
        (
            "actions/setup-node",
            "node-version-file: package.json",
            ("package.json", r#"{"engines": {"node": ">=90"}}"#),
            "node -v",
            "v91.0.0",
        ),
        (
            "actions/setup-node",
            "node-version-file: .tool-versions",
            (".tool-versions", "ruby 1\nnodejs 91"),
            "node -v",
            "v91.0.0",
        ),
        (
            "actions/setup-go",
            "go-version-file: go.mod",
            ("go.mod", "module a\n\ngo 1.90\n"),
            "go version",
            "go version go1.90.3 linux/amd64",
        ),
        (
            "actions/setup-java",
            "java-version: '>=89', distribution: temurin",
            ("", ""),
            "$JAVA_HOME/bin/java",
            "openjdk version \"90.0.1\"",
        ),
        (
            "ruby/setup-ruby",
            "bundler-cache: true",
            (".ruby-version", "ruby-90.1"),
            "ruby",
            "config set\ninstall --jobs\nruby 90.1.2p3",
        ),
        ("astral-sh/setup-uv", "", ("uv.toml", "required-version = '==90.1.0'"), "uv", "uv 90.1.0"),
        ("oven-sh/setup-bun", "", ("", ""), "bun", "90.0.0"),
        (
            "pnpm/action-setup",
            "",
            ("package.json", r#"{"packageManager": "pnpm@90.1.0+sha512.ab"}"#),
            "pnpm",
            "90.1.0",
        ),
        (
            "shivammathur/setup-php",
            "php-version: '90.1', extensions: intl, ini-values: a=b",
            ("", ""),
            "grep -h a= ${PHP_INI_SCAN_DIR#:}/*.ini",
            "a=b",
        ),
    ] {
        let steps = format!(
            "- uses: actions/checkout@v5\n- {{ uses: {uses}@v1, with: {{ {with} }} }}\n- run: say \"$({ask})\""
        );
        let (world, app) = with_jobs(json!({}), &one_job(&steps));
        app.land(&[(if file.0.is_empty() { "other" } else { file.0 }, file.1), ("Gemfile", "")]);
        for (path, words) in [
            ("../bin/python3.91", "Python 3.91.4"),
            (".pyenv/versions/3.92.1/bin/python", "Python 3.92.1"),
            (".nvm/versions/node/v90.1.0/bin/node", "v90.1.0"),
            (".local/share/mise/installs/node/90.2.0/bin/node", "v90.2.0"),
            (".local/share/mise/installs/node/90.2.0/bin/npm", "npm of 90.2"),
            (".asdf/installs/nodejs/91.0.0/bin/node", "v91.0.0"),
            ("sdk/go1.90.3/bin/go", "go version go1.90.3 linux/amd64"),
            (".sdkman/candidates/java/90/bin/java", "openjdk version \"90.0.1\""),
            (".rbenv/versions/90.1.2/bin/ruby", "ruby 90.1.2p3"),
            (".local/bin/uv", "uv 90.1.0"),
            (".bun/bin/bun", "90.0.0"),
            ("../bin/pnpm", "90.1.0"),
            ("../bin/php90.1", "PHP 90.1.0\nintl"),
        ] {
            install(&world, path, words);
        }
        write_script(&world.home().join(".rbenv/versions/90.1.2/bin/bundle"), "say $1 $2");
        world.run(&["run", "app"]).ok();
        assert_eq!(said(&world).join("\n"), expected, "{uses} {with}");
    }
}

#[test]
fn a_version_that_is_missing_is_an_error_that_says_how_to_get_it() {
    for (uses, with, expected) in [
        (
            "actions/setup-python",
            "python-version: '3.91'",
            "python 3.91 is missing; run `uv python install 3.91`",
        ),
        (
            "actions/setup-python",
            "python-version: pypy3.11",
            "python pypy3.11 is missing; run `uv python install pypy3.11`",
        ),
        (
            "actions/setup-node",
            "node-version: ^90.1",
            "node ^90.1 is missing; run `mise install node@90.1`",
        ),
        (
            "ruby/setup-ruby",
            "ruby-version: head",
            "ruby head is missing; put it on PATH, or skip the job",
        ),
        (
            "dtolnay/rust-toolchain",
            "toolchain: 1.990",
            "Rust 1.99 is missing; run `rustup toolchain install 1.99`",
        ),
    ] {
        let steps = format!(
            "- {{ uses: {uses}@v1, with: {{ {with} }}, continue-on-error: true }}\n- run: say ran"
        );
        let (world, app) = with_jobs(json!({}), &one_job(&steps));
        world.run(&["poll"]).ok();
        assert_eq!(
            (verdict(&world, &app.head()), said(&world)),
            (format!("error: {expected}"), vec![])
        );
    }
}

#[test]
fn an_installer_puts_a_missing_version_in_our_own_folder_once_and_must_bring_that_version() {
    let steps = |version| {
        format!(
            "- {{ uses: actions/setup-node@v5, with: {{ node-version: {version} }} }}\n- run: say $(node -v)"
        )
    };
    let (world, _app) = with_jobs(
        json!({}),
        &format!("{}\n{}", one_job(&steps(90)), one_job(&steps(91)).replace("  a:", "  b:")),
    );
    let mise = r#"say mise "$@"; bin=$MISE_DATA_DIR/installs/node/90.0.0/bin; mkdir -p "$bin"; printf '#!/bin/sh\necho v90.0.0' > "$bin/node"; chmod +x "$bin/node""#;
    world.tool("mise", mise);
    world.run(&["run", "app"]).code(1).stdout("node 91 is missing");
    assert_eq!(said(&world), ["mise install node@90", "v90.0.0", "mise install node@91"]);
    world.run(&["run", "app"]).code(1);
    assert_eq!(said(&world), ["v90.0.0", "mise install node@91"]);
    assert!(!world.home().join(".local/share/mise").exists());
}

#[test]
fn rust_goes_by_channel_or_number_with_its_components_and_leaves_the_users_default() {
    let (world, app) = with_jobs(json!({}), "");
    let settings = world.home().join(".rustup/settings.toml");
    write(&settings, "default_toolchain = 'stable-host'");
    for (name, release, parts) in
        [("stable-host", "1.990.1", "clippy-preview-host"), ("nightly-host", "1.992.0-nightly", "")]
    {
        install(
            &world,
            &format!(".rustup/toolchains/{name}/bin/rustc"),
            &format!("release: {release}\nhost: host"),
        );
        install(&world, &format!(".rustup/toolchains/{name}/bin/cargo"), name);
        write(
            &world.home().join(format!(".rustup/toolchains/{name}/lib/rustlib/components")),
            parts,
        );
    }
    for (step, expected) in [
        ("dtolnay/rust-toolchain@nightly", Some("nightly-host")),
        ("dtolnay/rust-toolchain@1.990", Some("stable-host")),
        (
            "dtolnay/rust-toolchain@master, with: { toolchain: stable, components: clippy }",
            Some("stable-host"),
        ),
        ("dtolnay/rust-toolchain@nightly, with: { components: clippy }", None),
        ("dtolnay/rust-toolchain@stable, with: { targets: wasm32-wasip1 }", None),
        ("dtolnay/rust-toolchain@1.992", None),
    ] {
        app.land(&[(
            super::CI,
            &super::workflow(
                "push",
                &one_job(&format!("- {{ uses: {step} }}\n- run: say $(cargo)")),
            ),
        )]);
        world.run(&["run", "app"]).code(i32::from(expected.is_none()));
        assert_eq!(said(&world).first().map(String::as_str), expected, "{step}");
    }
    assert_eq!(read(&settings), "default_toolchain = 'stable-host'");
}

#[test]
fn a_set_up_fails_where_the_real_one_would() {
    for (step, words) in [
        (
            "actions/setup-node@v5, with: { node-version-file: .nvmrc }",
            ".nvmrc is missing, or names no version of node",
        ),
        ("actions/setup-node@v5, with: { cache: npm }", "`cache: npm` finds no lock file"),
        (
            "actions/setup-node@v5, with: { cache: npm, cache-dependency-path: a/b }",
            "finds no lock file",
        ),
        ("actions/setup-python@v6, with: { cache: pip }", "`cache: pip` finds no lock file"),
        ("actions/setup-java@v5, with: { java-version: 21 }", "`distribution` is missing"),
        (
            "actions/checkout@v5 }\n- { uses: pnpm/action-setup@v4, with: { version: 8 }",
            "`version` is 8, but package.json names pnpm 9.1.0",
        ),
        ("actions/setup-java@v5", "`java-version` is missing"),
    ] {
        let (world, app) = with_jobs(json!({}), &one_job(&format!("- {{ uses: {step} }}")));
        app.land(&[("package.json", r#"{"packageManager": "pnpm@9.1.0"}"#)]);
        world.run(&["run", "app"]).code(1).stdout(words);
        assert_eq!(world.gh.latest(&app.head()).state, "failure");
    }
}

#[test]
fn a_mirrors_password_is_masked_and_a_token_for_github_never_reaches_the_job() {
    let (world, app) = with_jobs(
        json!({}),
        &one_job("- run: cat ~/.npmrc ~/.config/pip/pip.conf; grep -c hunter22 ~/.npmrc"),
    );
    write(
        &world.home().join(".npmrc"),
        "//npm.pkg.github.com/:_authToken=ghp_abc123\n//mirror/:_authToken=hunter22\nprefix=/mine\n",
    );
    write(
        &world.home().join(".config/pip/pip.conf"),
        "index-url = https://me:swordfish@mirror/simple\n",
    );
    world.run(&["run", "app"]).ok();
    let expected = "//npm.pkg.github.com/:_authToken=\n//mirror/:_authToken=***\n\nindex-url = https://me:***@mirror/simple\n1\n";
    assert!(world.log("app", &app.head()).ends_with(expected), "{}", world.log("app", &app.head()));
}
