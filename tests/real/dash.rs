//! `local-ci dash` in a real tmux, on a socket of the test's own.

use serde_json::json;

use crate::support::{BINARY, HOLD, Ran, Running, World, wait_until};
use crate::tools;

struct Tmux<'a> {
    world: &'a World,
    _server: Running,
}

impl<'a> Tmux<'a> {
    /// A shell in a window of 80x24.
    fn start(world: &'a World) -> Self {
        tools::provide(world, &["tmux"]);
        let mut server = world.program("tmux");
        server.args(["-S", "tmux.socket", "-f", "/dev/null", "-D"]).env("LC_ALL", "C.UTF-8");
        // The account may have no login shell.
        server.env("SHELL", "/bin/sh");
        let tmux = Self { world, _server: Running::start(&mut server) };
        wait_until("tmux to listen", || world.root.join("tmux.socket").exists());
        tmux.run(&["new-session", "-d", "-x", "80", "-y", "24", "sh"]);
        tmux
    }

    fn run(&self, args: &[&str]) -> String {
        Ran::of(self.world.program("tmux").args(["-uS", "tmux.socket"]).args(args)).ok().stdout
    }

    fn keys(&self, keys: &[&str]) -> &Self {
        self.run(&[&["send-keys"], keys].concat());
        self
    }

    /// Colours are part of what is shown, as escape codes.
    #[track_caller]
    fn comes_to_show(&self, words: &str) -> &Self {
        wait_until(words, || self.run(&["capture-pane", "-p", "-e"]).contains(words));
        self
    }

    fn state(&self, format: &str) -> String {
        self.run(&["display-message", "-p", format]).trim_end().to_owned()
    }
}

#[test]
fn a_check_is_followed_searched_and_rerun_and_the_shell_comes_back() {
    let check = format!(
        r#"echo needle; seq 200; printf '\033]2;hijacked\007\033[35mwaiting\033[0m\n'; {HOLD}
           printf '\0' >"$LOCALCI_TASK_OUTPUT_DIR/a.bin"; echo it broke; exit 3"#
    );
    let (world, _app) = World::with_app(json!({ "check": check }));
    let tmux = Tmux::start(&world);
    tmux.keys(&[&format!("'{BINARY}' dash; echo ended with $?"), "Enter"]).comes_to_show("no runs");

    let run = world.spawn(&["run", "app"]);
    tmux.comes_to_show("● running").keys(&["Right", "Enter"]).comes_to_show("mwaiting");
    assert_ne!(tmux.state("#{pane_title}"), "hijacked");
    world.give_signal("go");
    tmux.comes_to_show("it broke").comes_to_show("✗ failure");
    run.finish().code(1);

    tmux.run(&["resize-window", "-x", "120", "-y", "50"]);
    tmux.comes_to_show("\n165\n").keys(&["/", "need", "Enter"]).comes_to_show("\n1\n2\n");
    tmux.keys(&["a"]).comes_to_show("a.bin").keys(&["o"]).comes_to_show("steps/1/a.bin");
    tmux.keys(&["r"]).comes_to_show("attempt 2").comes_to_show(": failed (exit 3)");

    tmux.keys(&["q"]).comes_to_show("ended with 0");
    assert_eq!(tmux.state("#{alternate_on} #{cursor_flag}"), "0 1");
    assert_eq!(world.verdicts("app"), ["failure", "failure"]);
}
