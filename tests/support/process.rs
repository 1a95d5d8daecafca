//! Running the binary, and asserting on how it ended.

use std::io::{Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use assert_cmd::assert::OutputAssertExt;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use predicates::str::is_empty;

/// A process that has ended.
#[derive(Debug)]
pub struct Ran {
    pub output: std::process::Output,
    pub stdout: String,
    pub stderr: String,
}

/// A process in the background. It is killed if the test ends first.
pub struct Running {
    child: Child,
    streams: [tempfile::NamedTempFile; 2],
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        Self::from(command.output().unwrap_or_else(|error| panic!("{command:?}: {error}")))
    }

    /// Runs it with both streams on a terminal; all that it showed is in `stdout`.
    pub fn on_terminal(mut command: Command) -> Self {
        let size = nix::pty::Winsize { ws_row: 24, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 };
        let pty = nix::pty::openpty(&size, None).unwrap();
        // The copies are closed on exec, so other tests' children do not hold the terminal open.
        let (mut screen, terminal) =
            (std::fs::File::from(pty.master.try_clone().unwrap()), pty.slave.try_clone().unwrap());
        drop(pty);
        let mut child = command
            .env("TERM", "xterm")
            .stdout(terminal.try_clone().unwrap())
            .stderr(terminal)
            .spawn()
            .unwrap();
        drop(command);
        let mut stdout = Vec::new();
        // Linux reports the end of a terminal as an error.
        let _ = screen.read_to_end(&mut stdout);
        Self::from(std::process::Output {
            status: child.wait().unwrap(),
            stdout,
            stderr: Vec::new(),
        })
    }

    #[track_caller]
    pub fn code(self, code: i32) -> Self {
        self.output.clone().assert().code(code);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.code(0)
    }

    #[track_caller]
    pub fn killed(self) -> Self {
        assert_eq!(self.output.status.signal(), Some(9), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn silent(self) -> Self {
        self.output.clone().assert().stdout(is_empty()).stderr(is_empty());
        self
    }

    /// Asserts that stdout holds `words`.
    #[track_caller]
    pub fn stdout(self, words: &str) -> Self {
        assert!(
            self.stdout.contains(words),
            "stdout lacks {words:?}:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Asserts that stderr holds `words`.
    #[track_caller]
    pub fn stderr(self, words: &str) -> Self {
        assert!(
            self.stderr.contains(words),
            "stderr lacks {words:?}:\n{}\nstdout:\n{}",
            self.stderr,
            self.stdout
        );
        self
    }

    /// Asserts that neither stream holds `words`.
    #[track_caller]
    pub fn omits(self, words: &str) -> Self {
        let both = format!("{}{}", self.stdout, self.stderr);
        assert!(!both.contains(words), "the output holds {words:?}:\n{both}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}{}", self.stdout, self.stderr))
    }

    /// The exit code and both streams, with what differs from run to run masked, for a snapshot.
    pub fn transcript(&self) -> String {
        let whole =
            format!("{}\n-- stdout\n{}-- stderr\n{}", self.output.status, self.stdout, self.stderr);
        let masks = [
            (r"/[^\s']*/lci\w{6}", "[ROOT]"),
            (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "[TIME]"),
            (r"\b[0-9a-f]{40}\b|\b[0-9a-f]{7}\b", "[SHA]"),
            (r"\b\d+(\.\d)?s\b", "[N]s"),
        ];
        masks.iter().fold(whole, |text, (pattern, mask)| {
            regex::Regex::new(pattern).unwrap().replace_all(&text, *mask).into_owned()
        })
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] = [&output.stdout, &output.stderr]
            .map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        Self { output, stdout, stderr }
    }
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let streams = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
        let child =
            command.stdout(streams[0].reopen().unwrap()).stderr(streams[1].reopen().unwrap());
        Self { child: child.spawn().unwrap(), streams }
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id().cast_signed()), signal).unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Waits until either stream holds `words`.
    #[track_caller]
    pub fn await_output(&self, words: &str) {
        let holds = |stream: &tempfile::NamedTempFile| {
            String::from_utf8_lossy(&std::fs::read(stream).unwrap()).contains(words)
        };
        wait_until(words, || self.streams.iter().any(holds));
    }

    #[track_caller]
    pub fn finish(mut self) -> Ran {
        wait_until("the process to end", || self.has_ended());
        let [stdout, stderr] = self.streams.each_mut().map(|stream| {
            let mut bytes = Vec::new();
            stream.rewind().and_then(|()| stream.read_to_end(&mut bytes)).unwrap();
            bytes
        });
        Ran::from(std::process::Output { status: self.child.wait().unwrap(), stdout, stderr })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Waits for an event. The deadline only turns a hang into a failure.
#[track_caller]
pub fn wait_until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_mins(2);
    while !has_happened() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A process that has exited but not been waited for counts as dead.
pub fn is_alive(pid: i32) -> bool {
    let state =
        Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|&letter| letter != b'Z')
}
