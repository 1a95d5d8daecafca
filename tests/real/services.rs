//! A workflow's `services` with the real podman and a real Redis, from an image made of local files.

use std::fs;

use serde_json::json;

use crate::support::{HOLD, Ran, Repo, World, write};
use crate::tools;

const JOB: &str = r#"
    runs-on: linux
    services:
      cache:
        image: localhost/redis
        ports: [PORTS]
        options: --health-cmd "redis-cli ping" --health-interval 10s
    steps:
    - run: |
        port=${{ job.services.cache.ports[6379] }}
        test "$(redis-cli -p "$port" incr runs)" = 1
        ss -Hltn "sport = :$port" | grep -q " 127.0.0.1:$port "
        MORE"#;

/// podman keeps all that it has in the world, and can pull nothing.
fn with_podman(jobs: &[&str], ports: &str, more: &str) -> (World, Repo) {
    let (world, app) = World::with_app(json!({ "jobs": 2 }));
    let (root, settings) = (world.root.display(), world.root.join("containers.conf"));
    write(
        &settings,
        "[containers]\ndefault_ulimits = ['nofile=1024:1024', 'nproc=1024:1024']\n[engine]\npull_policy = 'never'\n",
    );
    let flags = format!(
        "--root {root}/images --runroot {root}/running --tmpdir {root}/podman --runtime runc --storage-driver vfs --cgroup-manager cgroupfs --events-backend file"
    );
    let podman = tools::find("podman");
    world.tool(
        "podman",
        &format!(
            "PATH=$PATH:/usr/sbin CONTAINERS_CONF={} exec {} {flags} \"$@\"",
            settings.display(),
            podman.display()
        ),
    );
    world.tool("docker", "exit 1");
    tools::provide(&world, &["redis-server", "redis-cli", "ss"]);
    let make_image = r#"
        programs="/usr/bin/redis-server /usr/bin/redis-cli /bin/sh"
        tar -chP --hard-dereference --transform 's,^/,,' $programs $(ldd $programs | grep -o '/[^ :]* ' | sort -u) |
            podman import --change 'CMD ["/usr/bin/redis-server", "--protected-mode", "no", "--save", ""]' - localhost/redis"#;
    Ran::of(world.program("sh").args(["-ec", make_image])).ok();
    let job = JOB.replace("PORTS", ports).replace("MORE", more);
    let jobs: Vec<String> = jobs.iter().map(|name| format!("  {name}:{job}\n")).collect();
    app.land(&[(".github/workflows/ci.yml", &format!("on: push\njobs:\n{}", jobs.concat()))]);
    (world, app)
}

/// In a network of its own, where podman's bridge and firewall rules touch nothing.
fn apart(world: &World, script: &str) -> Ran {
    let script = format!(
        "{} link set lo up; local_ci={}; {script}",
        tools::find("ip").display(),
        crate::support::BINARY
    );
    Ran::of(world.program("unshare").args(["--net", "--mount", "sh", "-ec", &script]))
}

#[test]
fn two_jobs_take_turns_at_one_port_each_with_a_new_redis_whose_log_is_kept() {
    let (world, app) = with_podman(&["a", "b"], "'6379:6379'", "");
    apart(&world, r#"$local_ci run app; test -z "$(podman ps -aq)""#).ok().stdout("2 jobs passed");
    assert!(world.log("app", &app.head()).contains("Ready to accept connections"));
}

#[test]
fn a_service_on_any_free_port_is_removed_by_the_next_command_after_a_kill() {
    let (world, _app) = with_podman(&["a"], "6379", HOLD);
    let script = r#"$local_ci run app & run=$!
        until [ -e "$SIGNALS/ready" ]; do kill -0 $run; sleep 0.05; done
        kill -9 $run; wait $run || true; test -n "$(podman ps -q)"
        $local_ci post; test -z "$(podman ps -aq)""#;
    apart(&world, script).ok();
    assert_eq!(fs::read_dir(world.state().join(".services")).unwrap().count(), 0);
}
