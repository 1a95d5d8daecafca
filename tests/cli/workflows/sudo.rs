//! A job's `sudo` and `apt-get` change nothing.

use serde_json::json;

use super::{one_job, said, verdict, with_jobs};
use crate::support::{Repo, World};

/// `make` and `libvips42` are installed, and `old` has been removed.
pub fn on_debian(settings: serde_json::Value, jobs: &str) -> (World, Repo) {
    let (world, app) = with_jobs(settings, jobs);
    let packages = "installed make=4.3, make, \ninstalled libvips42=8, libvips42:amd64, libvips (= 8), vips\nconfig-files old=1, old, ";
    world.tool("dpkg-query", &format!("echo '{packages}'"));
    for name in ["sudo", "apt-get"] {
        world.tool(name, &format!("say real {name}"));
    }
    (world, app)
}

#[test]
fn only_what_would_change_nothing_passes_whatever_the_script_makes_of_the_exit_code() {
    let green = "success: 1 job passed".to_owned();
    let missing =
        |words| format!("error: packages are missing; run `sudo apt-get install {words}`");
    let refused = |words| format!("error: ci/a cannot run here (`sudo {words}`");
    for (script, expected) in [
        ("sudo apt-get update -qq && sudo apt update", green.clone()),
        (
            "sudo -E DEBIAN_FRONTEND=noninteractive apt-get -y -o A=b install --no-install-recommends make=4.3 libvips",
            green,
        ),
        ("sudo apt-get install -y make old mak || true", missing("old mak")),
        (
            "sudo apt-get install mak*/stable old || sudo apt-get install older",
            missing("old older"),
        ),
        ("apt-get install make=5 || true", missing("make=5")),
        ("sudo apt-get remove make || true", refused("apt-get remove")),
        ("(sudo /usr/bin/systemctl start db; true) 2>/dev/null", refused("systemctl")),
    ] {
        let (world, app) = on_debian(
            json!({}),
            &one_job(&format!("- {{ run: '{script}', continue-on-error: true }}")),
        );
        world.run(&["poll"]).ok();
        assert!(
            verdict(&world, &app.head()).starts_with(&expected),
            "{script}: {}",
            verdict(&world, &app.head())
        );
        assert!(said(&world).is_empty());
    }
}

#[test]
fn the_config_can_let_it_be_the_real_one() {
    let (world, _app) =
        on_debian(json!({ "sudo": true }), &one_job("- run: sudo true; apt-get install a"));
    world.run(&["run", "app"]).ok();
    assert_eq!(said(&world), ["real sudo", "real apt-get"]);
}
