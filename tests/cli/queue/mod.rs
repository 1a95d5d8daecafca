//! Polls on a machine that is busy, or has several slots.

mod follow;
mod slots;
mod superseded;
mod waiting;

use serde_json::{Value, json};

use crate::support::{Repo, Running, World, write};

/// Notes its ref and sha, and while there is a signal `hold-SHA` or `hold` it says `in-SHA` and waits.
const CHECK: &str = r#"echo "$LOCAL_CI_REF" >> "$SIGNALS/ran"; echo "I am $LOCAL_CI_REF"
    echo "$LOCAL_CI_SLOT $PPID $PWD" >> "$SIGNALS/places"; echo $$ > "$SIGNALS/in-$LOCAL_CI_SHA"
    while [ -e "$SIGNALS/hold" ] || [ -e "$SIGNALS/hold-$LOCAL_CI_SHA" ]; do sleep 0.02; done"#;

fn entry(app: &Repo, more: &Value) -> Value {
    let mut entry = json!({ "check": CHECK, "branches": ["main", "topic*"], "prs": true });
    entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    app.entry(entry)
}

/// main is green, and every later check is held.
fn team(slots: usize, more: &Value) -> (World, Repo) {
    let world = World::new();
    let app = world.repo("app");
    world.write_config(&json!({ "slots": slots, "repos": [entry(&app, more)] }));
    world.run(&["poll"]).ok();
    for trace in ["ran", "places"] {
        write(&world.signal(trace), "");
    }
    world.give_signal("hold");
    (world, app)
}

fn topics<const N: usize>(app: &Repo) -> [String; N] {
    std::array::from_fn(|n| app.branch(&format!("topic-{}", n + 1), &[(&format!("f{n}"), "")]))
}

/// A poll that has got as far as the check of each of these commits.
#[track_caller]
fn poll_into(world: &World, shas: &[&String]) -> Running {
    for sha in shas {
        let _ = std::fs::remove_file(world.signal(&format!("in-{sha}")));
    }
    let poll = world.spawn(&["poll"]);
    for sha in shas {
        world.await_pid(&format!("in-{sha}"));
    }
    poll
}

fn release(world: &World) {
    std::fs::remove_file(world.signal("hold")).unwrap();
}

/// The refs that `status --json` lists as queued.
fn queued(world: &World) -> Vec<String> {
    let status = world.run(&["status", "--json"]).ok().json();
    status["queue"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["ref"].as_str().unwrap().into())
        .collect()
}
