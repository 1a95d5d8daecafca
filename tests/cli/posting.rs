//! Verdicts reach GitHub, whatever is down meanwhile.

use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::{Ran, World};

const COUNTED: &str = r#"echo >> "$SIGNALS/runs"; test ! -e "$SIGNALS/broken""#;

#[test]
fn with_posting_off_nothing_is_posted_then_or_later() {
    let (world, app) = World::with_app(json!({ "check": "true" }));
    world.run(&["run", "app", "--no-status"]).ok();
    app.land(&[("a", "")]);
    Ran::of(world.command(&["poll"]).env("LOCAL_CI_NO_STATUS", "1")).ok();
    world.run(&["poll"]).ok().silent();
    world.run(&["post"]).ok().stdout("nothing waits");
    assert_eq!(world.verdicts("app"), ["success"; 2]);
    assert!(world.gh.calls().is_empty());
}

#[test]
fn a_verdict_that_could_not_be_posted_is_sent_next_time_without_a_rerun() {
    for (failure, next) in [("offline", "poll"), ("502", "poll"), ("hang", "post"), ("404", "post")]
    {
        let (world, app) = World::with_app(json!({ "check": COUNTED }));
        world.set("network_timeout", json!(3));
        world.gh.fail(&format!("{failure} state=success"));
        world.run(&["run", "app"]).ok().stderr("could not post the verdict");
        assert_eq!(
            (world.verdicts("app"), world.gh.states(&app.head())),
            (vec!["success".into()], vec!["pending".into()])
        );
        world.run(&["status"]).stdout("not posted yet");

        world.gh.recover();
        world.run(&[next]).ok();
        world.run(&["poll"]).ok().silent();
        assert_eq!(world.gh.states(&app.head()), ["pending", "success"], "{failure}");
        assert_eq!(world.trace("runs").len(), 1);
        world.run(&["status"]).omits("not posted");
    }
}

#[test]
fn a_missing_gh_costs_no_verdict() {
    let (world, app) = World::with_app(json!({ "check": "true" }));
    let (bin, bare) = (world.root.join("bin"), world.root.join("bare"));
    std::fs::create_dir(&bare).unwrap();
    for tool in ["git", "sh", "git-upload-pack"] {
        std::os::unix::fs::symlink(which::which(tool).unwrap(), bare.join(tool)).unwrap();
    }
    Ran::of(world.command(&["poll"]).env("PATH", &bare))
        .ok()
        .stderr("gh is not on PATH; install it, or add its folder to `path`");
    assert!(bin.join("gh").exists());
    world.run(&["poll"]).ok();
    assert_eq!(world.gh.states(&app.head()), ["success"]);
}

#[test]
fn an_old_verdict_is_never_posted_over_a_newer_one() {
    let (world, app) = World::with_app(json!({ "check": COUNTED }));
    world.gh.fail("500 state=success");
    world.run(&["run", "app"]).ok();
    world.give_signal("broken");
    world.run(&["run", "app"]).code(1);
    world.gh.recover();
    world.run(&["post"]).ok().stdout("nothing waits");
    assert_eq!(world.gh.states(&app.head()), ["pending", "pending", "failure"]);
}

#[test]
fn a_refusal_is_explained_backs_off_and_is_dropped_after_seven_days_unless_gh_is_signed_out() {
    for (failure, words, is_dropped) in [
        ("404", "no write access", true),
        ("403", "no write access", true),
        ("401", "keyring", false),
        ("signed-out", "gh auth login", false),
    ] {
        let (world, app) = World::with_app(json!({ "check": "true" }));
        let age = |field: &'static str, hours: u64| {
            let then =
                humantime::format_rfc3339_seconds(SystemTime::now() - Duration::from_hours(hours));
            world.edit_journal(|entry| entry["debt"]["refusals"][field] = then.to_string().into());
        };
        world.gh.fail(failure);
        world.run(&["poll"]).ok().stderr(words);
        world.run(&["poll"]).ok().silent();
        world.run(&["status"]).stdout(words);
        assert_eq!(world.gh.calls().len(), 2);

        world.run(&["post"]).code(1).stderr(words);
        age("last", 1);
        world.run(&["poll"]).ok().stderr(words);
        assert_eq!(world.gh.calls().len(), 4);

        age("last", 7);
        age("first", 7 * 24 + 1);
        if is_dropped {
            world.run(&["poll"]).ok().stderr("dropped after seven days");
        } else {
            world.run(&["poll"]).ok().stderr("waits to be posted");
            world.gh.recover();
            age("last", 7);
            world.run(&["poll"]).ok();
            assert_eq!(world.gh.states(&app.head()), ["success"]);
        }
        assert!(world.journal().is_empty());
    }
}

#[test]
fn a_rate_limit_holds_every_call_until_it_has_passed() {
    let (world, app) = World::with_app(json!({ "check": "true" }));
    world.gh.fail("rate-limit");
    world.run(&["poll"]).ok().stderr("rate limit");
    world.gh.recover();
    world.run(&["post"]).code(1).stderr("rate limit");
    world.run(&["poll", "--prs"]).code(1).stderr("rate limit");
    assert_eq!(world.gh.calls().len(), 1);

    crate::support::write(&world.state().join(".journal/github.com.limit"), "1\n");
    world.run(&["poll"]).ok();
    assert_eq!(world.gh.states(&app.head()), ["success"]);
}

#[test]
fn a_rate_limit_that_was_met_while_the_clock_was_a_year_ahead_holds_nothing() {
    let (world, app) = World::with_app(json!({ "check": "true" }));
    let then = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + 365 * 24 * 3600;
    crate::support::write(&world.state().join(".journal/github.com.limit"), &format!("{then}\n"));
    world.run(&["poll"]).ok();
    assert_eq!(world.gh.states(&app.head()), ["pending", "success"]);
}

#[test]
fn a_rate_limit_with_no_time_is_waited_out_for_longer_each_time_until_a_call_gets_through() {
    let (world, app) = World::with_app(json!({ "check": "true" }));
    let file = world.state().join(".journal/github.com.limit");
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let meets_limit_for = |seconds: u64, args: &[&str]| {
        world.gh.fail("429");
        let before = now();
        world.run(args).stderr("rate limit holds until");
        let hold = crate::support::read(&file);
        let (until, times) = hold.split_once(' ').unwrap();
        assert!((before..=now()).contains(&(until.parse::<u64>().unwrap() - seconds)), "{hold}");
        crate::support::write(&file, &format!("1 {times}"));
    };
    meets_limit_for(60, &["poll"]);
    meets_limit_for(120, &["poll"]);
    meets_limit_for(240, &["post"]);
    world.gh.recover();
    world.run(&["post"]).ok();
    app.land(&[]);
    meets_limit_for(60, &["poll"]);
}

#[test]
fn statuses_go_out_when_the_quota_for_listing_pull_requests_is_spent() {
    let (world, app) = World::with_app(json!({ "check": "true", "prs": true }));
    world.gh.fail("graphql-limit pr list");
    for _ in 0..2 {
        let sha = app.land(&[]);
        world.run(&["poll"]).code(1).stderr("rate limit");
        assert_eq!(world.gh.states(&sha), ["pending", "success"]);
    }
    assert_eq!(world.gh.calls().iter().filter(|call| call.starts_with("pr list")).count(), 1);
}

#[test]
fn an_outage_costs_one_try_a_poll_however_many_verdicts_wait() {
    let (world, app) = World::with_app(json!({ "check": "true", "branches": ["*"] }));
    app.branch("a", &[("a", "")]);
    app.branch("b", &[("b", "")]);
    world.gh.fail("offline");
    world.run(&["poll"]).ok();
    let calls = world.gh.calls().len();
    world.run(&["poll"]).ok();
    assert_eq!(world.gh.calls().len(), calls + 1);
    world.gh.recover();
    world.run(&["post"]).ok().stdout("posted 3 verdicts");
}

#[test]
fn a_verdict_that_waits_goes_to_the_corrected_slug() {
    let (world, app) = World::with_app(json!({ "check": "true", "slug": "owner/typo" }));
    world.gh.fail("404 owner/typo");
    world.run(&["poll"]).ok();
    world.configure(&[app.entry(json!({ "check": "true" }))]);
    world.run(&["post"]).ok();
    assert_eq!(world.gh.latest(&app.head()).repo, "github.com/owner/app");
}

#[test]
fn a_green_that_waits_is_withdrawn_by_a_newer_red_that_is_not_posted() {
    let (world, app) = World::with_app(json!({ "check": COUNTED }));
    world.gh.fail("500 state=success");
    world.run(&["poll"]).ok();
    world.give_signal("broken");
    world.run(&["run", "app", "--no-status"]).code(1);
    world.gh.recover();
    world.run(&["poll"]).ok();
    assert_eq!(world.gh.states(&app.head()), ["pending", "error"]);
}

#[test]
fn a_green_that_waited_under_a_wrong_slug_is_not_posted_over_a_newer_red() {
    let (world, app) = World::with_app(json!({ "check": "true", "slug": "owner/typo" }));
    world.gh.fail("404 owner/typo");
    world.run(&["poll"]).ok();
    world.configure(&[app.entry(json!({ "check": "false" }))]);
    world.run(&["run", "app"]).code(1);
    world.run(&["post"]).ok();
    assert_eq!(world.gh.states(&app.head()), ["pending", "failure"]);
}
