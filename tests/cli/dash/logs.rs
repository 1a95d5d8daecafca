//! Reading and searching a log.

use std::fs::File;
use std::os::unix::fs::FileExt;

use ratatui::style::{Color, Modifier};
use serde_json::json;

use super::{Dash, ESC, checked};
use crate::support::{HOLD, World};

const TO_THE_LOG: &str = "\n\n\n";

#[test]
fn colours_stay_and_no_other_code_in_a_log_or_subject_reaches_the_screen() {
    let check =
        r"printf '\033[31mred\033[0m plain\033[2J\033]0;title\007\r\n10%%\rdone\na\tb\377\n'";
    let (world, app) = World::with_app(json!({ "check": check }));
    app.git(&["commit", "--allow-empty", "-m", "Clear \x1b[2J the \u{202e}screen"]);
    app.land(&[]);
    app.git(&["push", "--force", "origin", "HEAD~:main"]);
    world.run(&["poll"]).ok();

    let mut dash = Dash::open(&world);
    for _screen in 0..3 {
        dash.shows("Clear \u{fffd}[2J the \u{fffd}screen").lacks("\x1b").keys("\n");
    }
    dash.shows("red plain\ndone\na       b").lacks("title").lacks("\x1b");
    assert_eq!((dash.cell("red").fg, dash.cell("plain").fg), (Color::Red, Color::Reset));
}

#[test]
fn a_long_line_wraps_and_is_scrolled_a_row_at_a_time() {
    let world = checked("seq -f '%-79g|' 1 300 | tr -d '\\n'");
    let mut dash = Dash::open(&world);
    dash.keys(TO_THE_LOG).keys("gjj").shows("KiB\n3 ");
    dash.keys("k").shows("KiB\n2 ").resize(160, 24).keys("g").shows("|2 ");
}

#[test]
fn search_goes_round_the_log_in_both_directions_and_escape_undoes_it() {
    let world = checked(
        r"echo Needle one; seq 100; printf 'nee\033[1mdle\033[0m two\n'; seq 101 200; echo the end",
    );
    let mut dash = Dash::open(&world);
    dash.keys(TO_THE_LOG).keys("/needle").comes_to_show("Needle one");
    assert!(dash.cell("Needle").modifier.contains(Modifier::REVERSED));
    dash.keys(ESC).shows("the end");

    dash.keys("/needle\n").comes_to_show("Needle one").keys("n").comes_to_show("needle two");
    dash.keys("n").comes_to_show("Needle one").keys("N").comes_to_show("needle two");
    dash.keys("/NEEDLE\n").comes_to_show("no match");
}

#[test]
fn a_gibibyte_with_no_line_break_opens_and_a_search_of_it_hears_keys() {
    let world = checked("echo the start");
    let log = File::options().write(true).open(world.run_folder("app", 1).join("steps/1.log"));
    let log = log.unwrap();
    log.write_all_at(&vec![b'x'; 1 << 20], 10).unwrap();
    log.write_all_at(b"astride", (512 << 10) - 3).unwrap();
    log.write_all_at(&[b"y".repeat(9000), b"\nthe end\n".to_vec()].concat(), 1 << 30).unwrap();

    let mut dash = Dash::open(&world);
    dash.keys(TO_THE_LOG).shows("the end").keys("g").shows("the start");
    dash.keys("/astride\n").comes_to_show("ridex");
    dash.keys("/absent\n").shows("searching").keys("G").shows("the end").lacks("searching");
}

#[test]
fn scrolling_up_holds_a_growing_log_still_and_the_end_follows_it_again() {
    let check = format!("seq 100; {HOLD}; echo later");
    let (world, _app) = World::with_app(json!({ "check": check }));
    let run = world.spawn(&["run", "app"]);
    world.await_signal("ready");

    let mut dash = Dash::open(&world);
    dash.keys(TO_THE_LOG).comes_to_show("\n100\n").keys("k").lacks("following");
    world.give_signal("go");
    run.finish().ok();
    dash.comes_to_show("PASS").lacks("later").keys("G").shows("later");
}
