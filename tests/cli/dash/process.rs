//! The binary on a pseudo-terminal: how it ends, and the reruns that it starts.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Child, Command};

use nix::fcntl::OFlag;
use nix::pty::{PtyMaster, grantpt, posix_openpt, unlockpt};
use nix::sys::signal::{Signal, kill};
use nix::sys::termios::{LocalFlags, tcgetattr};
use nix::unistd::Pid;
use serde_json::json;

use super::checked;
use crate::support::{HOLD, World, wait_until};

const SAYS_ITS_REF: &str = r#"echo "ref=$LOCAL_CI_REF""#;

struct OnTerminal {
    child: Child,
    /// `None` once the terminal has gone.
    keyboard: Option<PtyMaster>,
    terminal: File,
    written: Vec<u8>,
}

impl OnTerminal {
    fn start(command: &mut Command) -> Self {
        let keyboard = posix_openpt(OFlag::O_RDWR | OFlag::O_CLOEXEC | OFlag::O_NONBLOCK).unwrap();
        grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
        let mut options = File::options();
        options.read(true).write(true).custom_flags(OFlag::O_NOCTTY.bits());
        let terminal = options.open(nix::pty::ptsname_r(&keyboard).unwrap()).unwrap();
        let end = || terminal.try_clone().unwrap();
        let sized = Command::new("stty").args(["rows", "24", "cols", "80"]).stdin(end()).status();
        assert!(sized.unwrap().success());
        let child = command.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        let mut dash = Self { child, keyboard: Some(keyboard), terminal, written: Vec::new() };
        dash.await_output("quit");
        dash
    }

    fn keys(&mut self, keys: &str) -> &mut Self {
        self.keyboard.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    fn output(&mut self) -> String {
        if let Some(keyboard) = &mut self.keyboard {
            let _would_block = keyboard.read_to_end(&mut self.written);
        }
        String::from_utf8_lossy(&self.written).into_owned()
    }

    #[track_caller]
    fn await_output(&mut self, words: &str) {
        wait_until(words, || self.output().contains(words));
    }

    fn exit_code(&mut self) -> Option<i32> {
        wait_until("dash to end", || {
            self.output();
            self.child.try_wait().unwrap().is_some()
        });
        self.child.wait().unwrap().code()
    }

    fn is_raw(&self) -> bool {
        !tcgetattr(&self.terminal).unwrap().local_flags.contains(LocalFlags::ICANON)
    }
}

impl Drop for OnTerminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn dash(world: &World) -> OnTerminal {
    OnTerminal::start(&mut world.command(&["dash", "app"]))
}

fn await_verdicts(world: &World, count: usize) {
    wait_until("the rerun's verdict", || world.verdicts("app").len() == count);
    // This gets the machine, and is refused, only once the rerun has posted and gone.
    world.run(&["run", "--wait", "app", "no-such-branch"]).code(2);
}

#[test]
fn with_no_terminal_it_points_to_what_works() {
    World::new().run(&["dash"]).code(2).stderr("ssh -t").stderr("local-ci status");
}

#[test]
fn the_terminal_is_given_back_on_every_exit() {
    let world = checked("true");
    for (signal, code) in [(None, 0), (Some(Signal::SIGTERM), 143), (Some(Signal::SIGINT), 130)] {
        let mut dash = dash(&world);
        assert!(dash.is_raw());
        match signal {
            Some(signal) => kill(Pid::from_raw(dash.child.id().cast_signed()), signal).unwrap(),
            None => drop(dash.keys("\x03")),
        }
        assert_eq!(dash.exit_code(), Some(code));
        assert!(!dash.is_raw());
        dash.await_output("\x1b[?1049l\x1b[?25h");
    }
}

#[test]
fn it_ends_when_its_terminal_goes_away_though_no_signal_says_so() {
    let world = checked("true");
    let mut dash = dash(&world);
    dash.keyboard = None;
    assert!(matches!(dash.exit_code(), Some(0 | 1)));
}

#[test]
fn no_color_leaves_no_colour_even_in_a_log() {
    let world = checked(r"printf '\033[31mreddened\033[0m\n'");
    let has_colour = |no_color: &str| {
        let mut dash = OnTerminal::start(world.command(&["dash", "app"]).env("NO_COLOR", no_color));
        dash.keys("\r").await_output("reddened");
        dash.output().contains("38;5;")
    };
    assert_eq!([has_colour(""), has_colour("1")], [true, false]);
}

#[test]
fn a_rerun_of_the_head_keeps_its_branch_and_outlives_the_dashboard() {
    let (world, app) = World::with_app(json!({ "check": "false" }));
    world.run(&["poll"]).ok();
    world.configure(&[app.entry(json!({ "check": format!("{HOLD}; {SAYS_ITS_REF}") }))]);

    assert_eq!(dash(&world).keys("rq").exit_code(), Some(0));
    world.await_signal("ready");
    world.give_signal("go");
    await_verdicts(&world, 2);

    assert_eq!(world.log("app", &app.head()), "ref=main\n");
    assert_eq!(world.gh.states(&app.head()), ["pending", "failure", "pending", "success"]);
}

#[test]
fn a_rerun_of_an_older_commit_is_of_that_commit_and_not_by_the_branchs_name() {
    let (world, app) = World::with_app(json!({ "check": SAYS_ITS_REF }));
    let old = app.head();
    world.run(&["run", "app", "--no-status"]).ok();
    app.land(&[("new", "")]);

    let mut dash = dash(&world);
    dash.keys("r").await_output("ref=");
    await_verdicts(&world, 2);

    assert_eq!(world.log("app", &old), format!("ref={old}\n"));
    assert!(world.gh.states(&old).is_empty(), "a run that was not posted stays so");
}

#[test]
fn a_rerun_that_cannot_start_says_why() {
    let world = checked("true");
    let mut open = dash(&world);
    fs::write(world.config_file(), r#"{"repos": []}"#).unwrap();
    open.keys("r").await_output("hint:");

    let world = checked("true");
    fs::remove_dir_all(world.root.join("origins")).unwrap();
    dash(&world).keys("r").await_output("could not rerun");
}
