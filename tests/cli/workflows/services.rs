//! `services`, with a fake docker. `tests/real/services.rs` has a real runtime.

use serde_json::json;

use super::{said, verdict, with_jobs};
use crate::support::{HOLD, Repo, World};

/// A container is a file in `$SIGNALS/up`, and its health is in `$SIGNALS/health`.
const DOCKER: &str = r#"
up=$SIGNALS/up; mkdir -p "$up"
case $1 in
run) echo "$* ${PASSWORD-}" >> "$SIGNALS/started"; say start; touch "$up/c$$"; echo "c$$" ;;
inspect) echo '[{"State": {"Running": true, "Health": {"Status": "'"$(cat "$SIGNALS/health")"'"}},
    "NetworkSettings": {"Ports": {"5432/tcp": [{"HostPort": "49000"}], "80/tcp": null}}}]' ;;
logs) echo ready to accept hunter22 ;;
ps) ls "$up" ;;
rm) say remove; rm "$up"/* ;;
esac"#;

fn with_docker(mut settings: serde_json::Value, jobs: &str) -> (World, Repo) {
    settings["secrets"] = json!({ "KEY": "~/key" });
    let (world, app) = with_jobs(settings, jobs);
    world.tool("docker", DOCKER);
    crate::support::write(&world.home().join("key"), "hunter22");
    crate::support::write(&world.signal("health"), "healthy");
    (world, app)
}

fn job(name: &str, service: &str, script: &str) -> String {
    format!(
        "  {name}:\n    ON\n    services: {{ db: {{ image: postgres, {service} }}, none: '' }}\n    steps:\n    - run: {script}\n"
    )
}

#[test]
fn a_service_gets_its_settings_on_loopback_and_its_log_is_kept() {
    let service = r#"env: { A: b, PASSWORD: '${{ secrets.KEY }}' }, ports: [5432, '0.0.0.0:1:80'], options: '--health-cmd "pg_isready -q"'"#;
    let (world, app) = with_docker(
        json!({}),
        &job("a", service, "say ${{ job.services.db.ports[5432] }}; exit 1"),
    );
    world.run(&["run", "app"]).code(1);
    assert_eq!(said(&world), ["start", "49000", "remove"]);
    let expected = "-p 127.0.0.1::5432 -p 127.0.0.1:1:80 -e A=b -e PASSWORD --health-cmd pg_isready -q -- postgres hunter22";
    assert!(world.trace("started")[0].ends_with(expected), "{:?}", world.trace("started"));
    assert!(world.log("app", &app.head()).ends_with("ready to accept ***\n"));
}

#[test]
fn what_would_reach_outside_the_container_cannot_run_and_an_unhealthy_service_is_an_error() {
    for (service, expected) in [
        ("volumes: ['/:/host']", "error: ci/a cannot run here (a service with `volumes`)"),
        ("options: --privileged", "error: ci/a cannot run here (a service with `--privileged`)"),
        ("options: -p 80:80", "error: ci/a cannot run here (a service with `-p`)"),
        ("options: --health-cmd false", "error: the service db did not start"),
    ] {
        let (world, app) = with_docker(json!({}), &job("a", service, "say ran"));
        crate::support::write(&world.signal("health"), "unhealthy");
        world.run(&["run", "app"]).code(1);
        assert!(
            verdict(&world, &app.head()).starts_with(expected),
            "{}",
            verdict(&world, &app.head())
        );
        assert!(matches!(&*said(&world).join(" "), "" | "start remove"));
    }
}

#[test]
fn a_port_that_another_program_has_is_never_taken_for_the_services() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let ports = format!("ports: ['{}:5432']", listener.local_addr().unwrap().port());
    let (world, _app) = with_docker(json!({}), &job("a", &ports, "say ran"));
    world.run(&["run", "app"]).code(1).stdout("another program listens on port");
    assert!(said(&world).is_empty());
}

#[test]
fn jobs_that_want_one_port_take_turns() {
    let jobs =
        ["a", "b", "c"].map(|name| job(name, "ports: ['1:5432']", "sleep 0.1; say ran")).concat();
    let (world, _app) = with_docker(json!({ "jobs": 3 }), &jobs);
    world.run(&["run", "app"]).ok();
    assert_eq!(said(&world), ["start", "ran", "remove"].repeat(3));
}

#[test]
fn they_are_removed_after_a_cancel_and_after_a_kill() {
    for after_a_kill in [None, Some("post"), Some("check")] {
        let (world, app) = with_docker(json!({}), &job("a", "", HOLD));
        let running = world.spawn(&["run", "app"]);
        world.await_signal("ready");
        if let Some(command) = after_a_kill {
            drop(running);
            world.run_in(&app.clone, &[command]);
        } else {
            world.run(&["cancel"]).ok();
            running.finish().code(1);
        }
        assert_eq!(said(&world), ["start", "remove"]);
    }
}
