//! The one way to start another program: in its own session, unable to prompt, with a deadline.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{ErrorKind, PipeWriter, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, io};

use anyhow::{Context, Result, bail};

use super::environment::Environment;
use super::interrupt;
use super::session::{IfOrphaned, Outlet, Session};
use super::token::{ProcessRole, Token};
use super::wakeup::Wakeup;
use crate::error::{Problem, ProblemKind};
use crate::text;

#[derive(Debug, Clone)]
pub struct Cmd {
    program: OsString,
    args: Vec<OsString>,
    /// What error messages call it.
    name: Option<String>,
    dir: Option<PathBuf>,
    /// What `env` changes; `None` is what we inherited.
    base: Option<Arc<Environment>>,
    /// `None` takes the variable out.
    env: BTreeMap<OsString, Option<OsString>>,
    input: Option<Vec<u8>>,
    /// See [`Token::limit_mark`].
    limit_mark: Option<u64>,
    timeout: Duration,
    shows_progress: bool,
    outlasts_a_stop: bool,
}

#[derive(Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Cmd {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_mins(10);

    pub fn new(program: impl Into<OsString>) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            name: None,
            dir: None,
            base: None,
            env: BTreeMap::new(),
            input: None,
            limit_mark: None,
            timeout: Self::DEFAULT_TIMEOUT,
            shows_progress: false,
            outlasts_a_stop: false,
        }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.args.push(arg.as_ref().to_owned());
        self
    }

    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        args.into_iter().fold(self, Self::arg)
    }

    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    pub fn dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { dir: Some(dir.into()), ..self }
    }

    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.insert(name.into(), Some(value.into()));
        self
    }

    pub fn envs(
        self,
        pairs: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        pairs.into_iter().fold(self, |cmd, (name, value)| cmd.env(name, value))
    }

    pub fn without_env(mut self, names: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.env.extend(names.into_iter().map(|name| (name.into(), None)));
        self
    }

    /// Starts from these variables, and not from the inherited ones.
    pub fn within(self, environment: impl Into<Arc<Environment>>) -> Self {
        Self { base: Some(environment.into()), ..self }
    }

    /// Makes it, and all that it starts, one of a run's processes.
    pub fn marked(self, token: &Token, role: ProcessRole) -> Self {
        Self { limit_mark: token.limit_mark(role), ..self.envs([token.variable(role)]) }
    }

    /// What it reads from stdin: each of `items`, followed by `end`.
    pub fn input(self, items: impl IntoIterator<Item = impl AsRef<OsStr>>, end: u8) -> Self {
        let mut input = Vec::new();
        for item in items {
            input.extend(item.as_ref().as_encoded_bytes().iter().chain([&end]));
        }
        Self { input: Some(input), ..self }
    }

    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Lets it write to our stderr.
    pub fn show_progress(self, shows_progress: bool) -> Self {
        Self { shows_progress, ..self }
    }

    /// For a clean-up, which a request to stop must not end. Its deadline still holds.
    pub fn outlasting_a_stop(self) -> Self {
        Self { outlasts_a_stop: true, ..self }
    }

    /// Starts it with both streams on `output`, for the caller to supervise.
    pub fn start(&self, output: PipeWriter) -> io::Result<Session> {
        let expression = self.expression()?.stderr_to_stdout().stdout_file(output);
        Session::start(&expression, IfOrphaned::Lives, self.limit_mark)
    }

    /// Runs it to its end, whatever its exit code.
    pub fn output(&self) -> Result<Output> {
        let wakeup = Wakeup::new()?;
        let deadline = Instant::now().checked_add(self.timeout);
        let (session, mut outlets) = self.start_captured()?;
        let mut captured = [Vec::new(), Vec::new()];
        let mut buffer = vec![0; 64 << 10];
        loop {
            // Asking before reading means that all it wrote is in the pipes by then.
            let exit = session.try_wait()?;
            for (outlet, bytes) in outlets.iter_mut().zip(&mut captured) {
                outlet.drain(&mut buffer, |chunk| bytes.extend_from_slice(chunk))?;
            }
            if let Some(status) = exit {
                let [stdout, stderr] = captured;
                let stderr = String::from_utf8_lossy(&stderr).trim().to_owned();
                return Ok(Output { status, stdout, stderr });
            }
            if let Some(reason) = interrupt::pending().filter(|_| !self.outlasts_a_stop) {
                session.kill();
                bail!("{self} was {reason}");
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                session.kill();
                bail!("{self} timed out after {}", text::duration(self.timeout));
            }
            wakeup.wait(outlets.iter().filter_map(Outlet::fd), deadline)?;
        }
    }

    /// Its stdout. A non-zero exit is an error that shows the command, status and stderr.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if !output.status.success() {
            let colon = if output.stderr.is_empty() { "" } else { ": " };
            bail!("{self} failed ({}){colon}{}", output.status, output.stderr);
        }
        Ok(output.stdout)
    }

    pub fn run(&self) -> Result<()> {
        self.bytes().map(drop)
    }

    /// Its stdout as text, less the final line break.
    pub fn text(&self) -> Result<String> {
        self.bytes().map(|bytes| last_line_unended(&bytes))
    }

    /// Like [`Cmd::text`], for a question to which a non-zero exit is the answer "none".
    pub fn answer(&self) -> Result<Option<String>> {
        let output = self.output()?;
        Ok(output.status.success().then(|| last_line_unended(&output.stdout)))
    }

    /// The NUL-separated fields of its stdout.
    pub fn fields(&self) -> Result<Vec<OsString>> {
        let bytes = self.bytes()?;
        let fields = bytes.split(|&byte| byte == 0).filter(|field| !field.is_empty());
        Ok(fields.map(|field| OsString::from_vec(field.to_vec())).collect())
    }

    fn start_captured(&self) -> Result<(Session, [Outlet; 2])> {
        let ((stdout, stdout_end), (stderr, stderr_end)) = (Outlet::new()?, Outlet::new()?);
        let mut expression = self.expression()?.stdout_file(stdout_end);
        if !self.shows_progress {
            expression = expression.stderr_file(stderr_end);
        }
        match Session::start(&expression, IfOrphaned::Dies, self.limit_mark) {
            Err(error) if self.is_missing(&error) => bail!(Problem::new(
                ProblemKind::NotOnPath,
                format!("{} is not on PATH", self.program.display()),
                "install it, or add its folder to `path` in the config",
            )),
            started => {
                let session = started.with_context(|| format!("could not start {self}"))?;
                Ok((session, [stdout, stderr]))
            }
        }
    }

    /// Whether a failure to start means that there is no such program.
    fn is_missing(&self, error: &io::Error) -> bool {
        error.kind() == ErrorKind::NotFound && self.dir.as_ref().is_none_or(|dir| dir.is_dir())
    }

    fn expression(&self) -> io::Result<duct::Expression> {
        let Environment(mut variables) =
            self.base.as_deref().map_or_else(Environment::inherited, Environment::clone);
        for (name, value) in &self.env {
            match value {
                Some(value) => variables.insert(name.clone(), value.clone()),
                None => variables.remove(name),
            };
        }
        let mut expression = duct::cmd(&self.program, &self.args).full_env(variables);
        if let Some(dir) = &self.dir {
            expression = expression.dir(dir);
        }
        let Some(input) = self.input.clone() else { return Ok(expression.stdin_null()) };
        // With duct's own writer a child counts as running until that thread ends, which wakes no wait.
        let (reader, mut writer) = io::pipe()?;
        std::thread::Builder::new().spawn(move || writer.write_all(&input))?;
        Ok(expression.stdin_file(reader))
    }
}

fn last_line_unended(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(bytes)).into_owned()
}

impl fmt::Display for Cmd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = &self.name {
            return write!(f, "`{name}`");
        }
        write!(f, "`{}", self.program.display())?;
        for arg in &self.args {
            write!(f, " {}", text::quoted(&arg.to_string_lossy()))?;
        }
        f.write_str("`")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exit_is_seen_although_the_input_is_still_being_written() {
        let holds_stdin = Cmd::new("sh").args(["-c", "exec 3<&0; sleep 20 >&- 2>&- &"]);
        let input = holds_stdin.input(["x".repeat(1 << 20)], 0);
        assert!(input.timeout(Duration::from_secs(15)).output().unwrap().status.success());
    }
}
