//! PHP in a DDEV project, against a fake that keeps to ddev's documented rules.

use super::{calls, check, project, record_calls_of, run_bare};
use crate::support::{Ran, Repo, World, write_script};

/// The project is found upward from the current folder, flags come before the command, no
/// variable of the host's gets in, and `ddev composer` turns every failure into 1.
const FAKE_DDEV: &str = r#"
root=$PWD
until [ -f "$root/.ddev/config.yaml" ]; do root=${root%/*}; [ -n "$root" ] || exit 1; done
inside() { /usr/bin/env -i PATH="$PATH" SIGNALS="$SIGNALS" PROJECT="${root##*/}" "$@"; }
if [ "$1" = composer ]; then cd "$root" && inside "$@" && exit; exit 1; fi
[ "$1 $2 $4 $5" = "exec -d --raw --" ] && cd "$root${3#/var/www/html}" || exit 1
shift 5
for word; do
  shift
  case $word in /var/www/html/*) word=$root${word#/var/www/html} ;; esac
  set -- "$@" "$word"
done
inside "$@""#;

const SAY_WHERE: &str = r#"echo "${0##*/} in $PROJECT at ${PWD##*/} as ${SS_DATABASE_USERNAME-}:${SS_DATABASE_PASSWORD-}" >> "$SIGNALS/calls""#;

fn ddev_project(files: &[(&str, &str)]) -> (World, Repo) {
    let (world, app) = project(&[&[(".ddev/config.yaml", "name: site")], files].concat());
    world.tool("ddev", FAKE_DDEV);
    world.tool("composer", SAY_WHERE);
    (world, app)
}

#[test]
fn tools_run_in_the_container_and_only_phpunit_is_the_databases_root() {
    let (world, app) =
        ddev_project(&[("composer.json", "{}"), ("phpunit.xml", ""), ("phpstan.neon", "")]);
    for tool in ["phpunit", "phpstan"] {
        write_script(&app.clone.join("vendor/bin").join(tool), SAY_WHERE);
    }

    check(&world, &app, &["--dry-run"]).stdout("$ ddev composer validate");
    check(&world, &app, &["--strict", "--jobs", "1"]).ok();

    assert_eq!(
        calls(&world)[1..],
        [
            "composer in app at app as :",
            "phpunit in app at app as root:root",
            "phpstan in app at app as :",
        ]
    );
}

#[test]
fn a_sub_package_runs_in_the_container_too_even_when_checked_from_inside() {
    let (world, app) =
        ddev_project(&[("my $lib/composer.json", "{}"), ("my $lib/phpunit.xml", "")]);
    write_script(&app.clone.join("my $lib/vendor/bin/phpunit"), SAY_WHERE);

    world.run_in(&app.clone.join("my $lib"), &["check", "--strict"]).ok();

    assert_eq!(
        calls(&world)[1..],
        ["composer in app at my $lib as :", "phpunit in app at my $lib as root:root"]
    );
}

#[test]
fn ddev_composer_is_not_used_where_it_would_work_on_another_folder() {
    let (world, app) = ddev_project(&[("composer.json", "{}")]);
    app.write(&[(".ddev/config.yaml", "composer_root: \"web\"\r\n")]);

    check(&world, &app, &["--dry-run"])
        .stdout("$ ddev exec -d /var/www/html --raw")
        .omits("ddev composer");
}

#[test]
fn a_checkout_in_vendor_uses_the_enclosing_project_and_gets_two_warnings() {
    let (world, app) = ddev_project(&[("composer.json", "{}")]);
    app.write(&[
        ("vendor/acme/blog/composer.json", "{}"),
        ("vendor/acme/blog/phpunit.xml", ""),
        ("vendor/acme/blog/.ddev/config.yaml", ""),
    ]);
    app.git(&["init", "-q", "vendor/acme/blog"]);
    write_script(&app.clone.join("vendor/bin/phpunit"), SAY_WHERE);

    (check(&world, &app, &["--strict", "vendor/acme/blog"]).ok())
        .stdout("WARN  PHP[vendor/acme/blog]: ddev (possible PHP-version mismatch")
        .stdout("WARN  PHP[vendor/acme/blog]: first install");
    assert_eq!(calls(&world)[2], "phpunit in app at blog as root:root");

    // With no Composer files beside it, `vendor` is only a folder of that name.
    std::fs::remove_file(app.clone.join("composer.json")).unwrap();
    check(&world, &app, &["vendor/acme/blog"]).omits("mismatch");
    assert_eq!(calls(&world)[0], "composer in blog at blog as :");
}

#[test]
fn a_tool_that_the_container_lacks_is_missing() {
    let (world, app) = ddev_project(&[("composer.json", "{}"), ("phpcs.xml", "<file>.</file>")]);

    check(&world, &app, &["--strict"])
        .code(1)
        .stdout("phpcbf is missing")
        .stdout("phpcs is missing");
}

#[test]
fn without_ddev_nothing_runs_on_the_host_unless_that_is_the_container() {
    let (world, app) = project(&[(".ddev/config.yaml", ""), ("composer.json", "{}")]);
    record_calls_of(&world, &["composer"]);

    run_bare(&world, &app.clone, &["check", "--strict"]).code(1).stdout("ddev is missing");
    assert_eq!(calls(&world), [""; 0]);

    Ran::of(world.command(&["check"]).current_dir(&app.clone).env("IS_DDEV_PROJECT", "true")).ok();
    assert_eq!(calls(&world).len(), 2);
}
