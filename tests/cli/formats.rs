//! Records in format version 1, frozen here: every later release must still read them whole.

use serde_json::json;

use crate::support::{World, write};

const SHA: &str = "1111111111111111111111111111111111111111";

const RUN: &str = r#"{"id":1,"repo":"app","sha":"1111111111111111111111111111111111111111","ref":"topic",
"pr":7,"title":"Add search","working_dir":false,"policy":"commit","attempt":1,"posts":true,
"single_command":false,"started":"2027-01-02T10:24:36.000Z","duration_ms":41000,"steps":[
{"label":"lint","kind":"lint","command":"make lint","started":false,"offset_ms":5,"duration_ms":0,
 "outcome":{"type":"reused","from":{"sha":"2222222222222222222222222222222222222222","run":9}}},
{"label":"test","kind":null,"command":"make test","started":true,"offset_ms":9,"duration_ms":40000,
 "outcome":{"type":"exited","code":3},
 "artifacts":[{"name":"report","path":"report.txt","action":"view","marked":true}]}],
"verdict":{"state":"failure","retry":"never","summary":"1 of 2 failed: test"}}"#;

const ENTRY: &str = r#"{"version":1,"run":RUN,"token":"LOCAL_CI_RUN_0123456789ABCDEF",
"destination":{"slug":"owner/app","context":"ci","step_statuses":false,"target_url":null},
"debt":{"statuses":[{"context":"ci","state":"failure","description":"stored words","target_url":null}],
"cause":"no write access","awaits_push":false,"refusals":null}}"#;

#[test]
fn version_one_records_are_read_whole() {
    let world = World::new();
    let (records, folder) = (world.state().join("app"), world.run_folder("app", 1));
    let log = folder.join(format!("{SHA}.log"));
    write(
        &records.join("results.tsv"),
        &format!("2027-01-02T10:25:17Z\t{SHA}\tfailure\t41\ttopic\t{}\n", log.display()),
    );
    write(&folder.join("run.json"), &RUN.replacen('{', r#"{"version":1,"#, 1));
    write(&folder.join("steps/2.log"), "boom\n");
    write(&folder.join("steps/2/report.txt"), "");
    write(&world.state().join(".journal/app.1.json"), &ENTRY.replacen("RUN", RUN, 1));

    let status = world.run(&["status"]).ok();
    status
        .stdout("app  2027-01-02T10:25:17Z  1111111  failure  41s  #7 topic")
        .stdout("no write access");
    let expected = "==> lint: reused from 2222222\n==> test: failed (exit 3) (40.0s)\nboom\n";
    assert_eq!(world.run(&["log", "app"]).ok().stdout, expected);
    assert_eq!(world.run(&["artifacts", "app", "--json"]).json()[0]["name"], json!("report"));
    world.run(&["post"]).ok();
    assert_eq!(world.gh.statuses()[0].description, "stored words");
}

const CUT_OFF: &str = r#"{"id":2,"repo":"app","sha":"HEAD","ref":"main","pr":null,"title":"",
"working_dir":false,"policy":"commit","attempt":1,"posts":true,"single_command":true,
"started":"2027-01-02T10:24:36.000Z","duration_ms":0,"steps":[],"verdict":null}"#;

const BEFORE_ANY_COMMIT: &str = r#"{"version":1,"id":1,"repo":"app","sha":"","ref":"","pr":null,"title":"",
"working_dir":true,"policy":{"advisory":{"all":false,"build":false,"lint":false}},"attempt":1,
"posts":false,"single_command":false,"started":"2027-01-02T10:24:36.000Z","duration_ms":9,"steps":[
{"label":"JS[web]: lint","kind":"lint","command":"x","started":false,"offset_ms":5,"duration_ms":0,
 "outcome":{"type":"reused","from":{"sha":"","run":7}}}],"verdict":null}"#;

#[test]
fn a_version_one_run_that_was_cut_off_in_its_clone_is_settled_and_checked_again() {
    let (world, app) = World::with_app(json!({ "check": "test ! -e left" }));
    let (records, sha) = (world.state().join("app"), app.head());
    let run = CUT_OFF.replace("HEAD", &sha);
    let entry =
        ENTRY.split_once(r#""debt""#).unwrap().0.replacen("RUN", &run, 1) + r#""debt":null}"#;
    write(&world.state().join(".journal/app.2.json"), &entry.replace(r#""ci""#, r#""local-ci""#));
    write(&world.run_folder("app", 1).join("run.json"), BEFORE_ANY_COMMIT);
    write(&world.run_folder("app", 2).join("progress.jsonl"), "");
    write(&records.join("last-run"), "2\n");
    write(&records.join("clone/left"), "");
    let point = json!({
        "version": 1, "workdir": records.join("clone"), "is_owned": true, "run": 2, "sha": sha, "untracked": [],
    });
    write(&records.join("workdir.json"), &point.to_string());

    world.run(&["poll"]).ok().stderr("was cut off").omits("could not");
    assert_eq!(world.gh.states(&sha), ["error", "pending", "success"]);
    assert!(world.journal().is_empty() && !records.join("workdir.json").exists());
    world.run(&["status"]).stdout("*  success").stdout("reused from run 7");
}

#[test]
fn the_example_config_loads() {
    let world = World::new();
    write(
        &world.config_file(),
        &crate::support::read(&crate::support::project_file("examples/config.json")),
    );
    world.run(&["repos"]).ok().stdout("main,release/*");
}
