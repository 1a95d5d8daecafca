//! Composer projects on the host.

use super::{calls, check, in_workdir, plan, project, record_calls_of, run_bare};
use crate::support::{write, write_script};

#[test]
fn each_tool_runs_by_its_config_file() {
    let (world, app) = project(&[
        ("composer.json", r#"{"require": {"silverstripe/framework": "^5"}}"#),
        ("phpunit.dist.xml", ""),
        ("phpcs.xml.dist", "<ruleset/>"),
        ("phpstan.neon.dist", ""),
        ("behat.yml", ""),
        ("src/A.php", ""),
        ("index.php", ""),
    ]);

    assert_eq!(
        plan(&world, &app, &["--with-behat"]),
        [
            "PHP[.]: composer validate $ composer validate --no-check-publish --no-interaction --strict",
            "PHP[.]: install $ composer install --no-progress --no-interaction",
            "PHP[.]: phpcbf $ phpcbf ./index.php ./src",
            "PHP[.]: dev/build $ sake dev/build 'flush=1'",
            "PHP[.]: phpunit $ phpunit -c phpunit.dist.xml",
            "PHP[.]: phpcs $ phpcs ./index.php ./src",
            "PHP[.]: phpstan $ phpstan analyse --no-progress",
            "PHP[.]: behat $ behat",
        ]
    );
    (check(&world, &app, &["--dry-run", "--no-fix", "--no-build"]).ok().omits("phpcbf"))
        .stdout("SKIP  PHP[.]: dev/build")
        .stdout("SKIP  PHP[.]: behat");
}

#[test]
fn advice_from_strict_validation_never_fails() {
    let (world, app) = project(&[("composer.json", "{}")]);

    world.tool("composer", r#"case "$*" in *--strict*) exit 1; esac"#);
    check(&world, &app, &["--strict"]).ok().stdout("WARN  PHP[.]: composer validate");
    world.tool("composer", r#"[ "$1" != validate ]"#);
    check(&world, &app, &["--strict"]).code(1).stdout("FAIL  PHP[.]: composer validate");
}

#[test]
fn a_verdict_does_not_trust_vendor() {
    let (world, app) = project(&[("composer.json", "{}"), (".gitignore", "vendor\ncomposer.lock")]);
    app.write(&[("vendor/autoload.php", "")]);
    record_calls_of(&world, &["composer"]);
    let install = |args: &[&str]| {
        world.run_in(&app.clone, args).ok();
        calls(&world).remove(1)
    };

    assert!(install(&["check"]).starts_with("composer install --dry-run"));
    assert!(install(&["check", "--fresh-deps"]).starts_with("composer install --no-progress"));
    let workdir = in_workdir(&world, &app);
    write(&workdir.join("vendor/autoload.php"), "");
    assert!(install(&["run", "app"]).starts_with("composer install --no-progress"));
}

#[test]
fn a_tool_comes_from_composers_bin_dir_or_is_missing() {
    let composer = r#"{"config": {"bin-dir": "tools"}}"#;
    let (world, app) = project(&[("composer.json", composer), ("phpunit.xml", "")]);
    world.tool("composer", "");
    (run_bare(&world, &app.clone, &["check", "--strict"]).code(1))
        .stdout("phpunit is missing: `composer require --dev phpunit/phpunit`");

    write_script(&app.clone.join("tools/phpunit"), "");
    run_bare(&world, &app.clone, &["check", "--strict"]).ok().stdout("PASS  PHP[.]: phpunit");
}

#[test]
fn a_failed_build_is_fatal_only_with_strict_build() {
    let (world, app) = project(&[("composer.json", "{}")]);
    world.tool("composer", "");
    write_script(&app.clone.join("vendor/bin/sake"), "exit 1");

    check(&world, &app, &["--strict-lint"]).ok().stdout("WARN  PHP[.]: dev/build");
    check(&world, &app, &["--strict-build"]).code(1).stdout("FAIL  PHP[.]: dev/build");
}
