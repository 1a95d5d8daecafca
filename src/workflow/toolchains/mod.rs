//! Finding the version of a tool that a workflow asks for, or having it installed apart from the user's.

pub mod rust;
mod spec;
pub mod tools;

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::Result;
use regex::Regex;
use semver::Version;

use self::spec::{FLAVOURS, FREE_THREADED, Spec};
use self::tools::{JAVA, NODE, PYTHON, Tool};
use super::advice::Advice;
use crate::error;
use crate::model::Outcome;
use crate::store::caches::{CacheFolder, InUse};
use crate::sys::{Cmd, Environment, interrupt, lock, parallel};

const PROBE_TIMEOUT: Duration = Duration::from_secs(30);
const INSTALL_TIMEOUT: Duration = Duration::from_mins(30);

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"([0-9]+)(?:\.([0-9]+))?(?:\.([0-9]+))?").expect("a valid pattern")
});

pub struct Toolchains {
    /// With the user's own home.
    real: Environment,
    ours: CacheFolder,
    in_use: OnceLock<Option<InUse>>,
    found: Mutex<HashMap<&'static str, Vec<Installed>>>,
}

#[derive(Debug, Clone)]
pub struct Wanted {
    pub tool: &'static Tool,
    /// As the workflow has it.
    pub version: String,
}

#[derive(Debug, Clone)]
pub struct Installed {
    pub program: PathBuf,
    pub version: Version,
    flavour: &'static str,
}

impl Toolchains {
    pub fn new(real: Environment, ours: CacheFolder) -> Self {
        Self { real, ours, in_use: OnceLock::new(), found: Mutex::default() }
    }

    pub fn search_path(&self) -> String {
        self.real.get("PATH").unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn provide(&self, wanted: &Wanted) -> Result<Installed, Outcome> {
        if let Some(found) = self.find(wanted) {
            return Ok(found);
        }
        let installers = self.installers_for(wanted);
        let mut cause = String::new();
        for installer in &installers {
            cause = self
                .install(installer, wanted)
                .err()
                .map(|error| error::explain(&error))
                .unwrap_or_default();
            if let Some(found) = self.find(wanted) {
                return Ok(found);
            }
        }
        Err(interrupt::pending().unwrap_or(Self::how_to_get(wanted).outcome(cause)))
    }

    /// For a forecast: what is to be done about it, unless it is here.
    pub fn advice_on(&self, wanted: &Wanted) -> Option<Advice> {
        self.find(wanted)
            .is_none()
            .then(|| Self::how_to_get(wanted).left_to(self.installers_for(wanted).first().copied()))
    }

    /// The Node that runs an action: that version, or else the nearest. Actions are seldom particular.
    pub fn node_for_action(&self, major: u64) -> Result<Installed, Outcome> {
        let distance =
            |it: &Installed| (it.version.major < major, it.version.major.abs_diff(major));
        let nearest = self.versions_of(&NODE).into_iter().min_by_key(distance);
        nearest
            .map_or_else(|| self.provide(&Wanted { tool: &NODE, version: major.to_string() }), Ok)
    }

    pub fn find(&self, wanted: &Wanted) -> Option<Installed> {
        let spec = Spec::parse(&wanted.version)?;
        let mut all = self.versions_of(wanted.tool);
        all.retain(|it| it.flavour == spec.flavour);
        let chosen = spec.choose(&all.iter().map(|it| &it.version).collect::<Vec<_>>())?;
        all.iter().find(|it| it.version == *chosen).cloned()
    }

    fn how_to_get(wanted: &Wanted) -> Advice {
        let remedy = match Spec::parse(&wanted.version) {
            Some(spec) if *wanted.tool == PYTHON => {
                format!("run `uv python install {}`", for_uv(&spec))
            }
            Some(spec) if spec.flavour.is_empty() => {
                format!("run `mise install {}@{}`", wanted.tool.name, spec.for_installer())
            }
            _ => "put it on PATH, or skip the job".to_owned(),
        };
        Advice::for_the_owner(format!("{wanted} is missing"), remedy)
    }

    fn versions_of(&self, tool: &'static Tool) -> Vec<Installed> {
        self.hold_ours();
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        let probe_all = || {
            parallel::map(&tool.candidates(&self.real, self.ours.path()), |it| self.probe(tool, it))
        };
        found
            .entry(tool.name)
            .or_insert_with(|| probe_all().into_iter().flatten().collect())
            .clone()
    }

    fn probe(&self, tool: &Tool, program: &Path) -> Option<Installed> {
        let output = self
            .cmd(program)
            .arg(tool.probe)
            .env("GOTOOLCHAIN", "local")
            .timeout(PROBE_TIMEOUT)
            .output()
            .ok()?;
        let words = format!("{}\n{}", String::from_utf8_lossy(&output.stdout), output.stderr)
            .to_lowercase();
        let line =
            words.lines().find(|line| NUMBER.is_match(line) && !line.starts_with("picked up"))?;
        let mut version = version_in(line).filter(|_| output.status.success())?;
        if *tool == JAVA && version.major == 1 {
            version = Version::new(version.minor, version.patch, 0);
        }
        let is_free_threaded =
            program.canonicalize().ok()?.to_string_lossy().ends_with(FREE_THREADED);
        let flavour = FLAVOURS
            .into_iter()
            .find(|it| words.contains(it))
            .or(is_free_threaded.then_some(FREE_THREADED));
        Some(Installed {
            program: program.to_owned(),
            version,
            flavour: flavour.unwrap_or_default(),
        })
    }

    /// Those on the machine that could install it, the likeliest first.
    fn installers_for(&self, wanted: &Wanted) -> Vec<&'static str> {
        let all: &[&str] = match Spec::parse(&wanted.version) {
            Some(_) if *wanted.tool == PYTHON => &["uv", "mise"],
            Some(spec) if spec.flavour.is_empty() => &["mise"],
            _ => &[],
        };
        all.iter().copied().filter(|name| self.has(name)).collect()
    }

    fn install(&self, installer: &str, wanted: &Wanted) -> Result<()> {
        let Some(spec) = Spec::parse(&wanted.version) else { return Ok(()) };
        let (ours, cmd) = (self.ours.path(), self.cmd(Path::new(installer)));
        let install = if installer == "uv" {
            let cmd = cmd
                .env("UV_PYTHON_INSTALL_DIR", ours.join("python"))
                .env("UV_PYTHON_BIN_DIR", ours.join("bin"));
            cmd.args(["python", "install", &for_uv(&spec)])
        } else {
            let cmd = cmd
                .env("MISE_DATA_DIR", ours.join("mise"))
                .env("MISE_STATE_DIR", ours.join("mise/state"));
            cmd.env("MISE_YES", "1")
                .args(["install", &format!("{}@{}", wanted.tool.name, spec.for_installer())])
        };
        let done = self.run_installer(install);
        self.found.lock().unwrap_or_else(PoisonError::into_inner).remove(wanted.tool.name);
        done
    }

    /// One at a time, for all slots.
    fn run_installer(&self, install: Cmd) -> Result<()> {
        let in_use = self.ours.start_using()?;
        self.in_use.get_or_init(|| Some(in_use));
        let _turn =
            lock::unless_stopped(&self.ours.path().join("installing.lock"), INSTALL_TIMEOUT)?;
        install.timeout(INSTALL_TIMEOUT).run()
    }

    /// Keeps what we had installed from being pruned during the run.
    fn hold_ours(&self) {
        if self.ours.path().is_dir() {
            self.in_use.get_or_init(|| self.ours.start_using().ok());
        }
    }

    pub fn has(&self, program: &str) -> bool {
        self.real.find_program(program, Path::new("/")).is_some()
    }

    /// Away from any project, whose files could choose another version.
    pub fn cmd(&self, program: &Path) -> Cmd {
        Cmd::new(program).within(self.real.clone()).dir("/")
    }
}

impl Wanted {
    /// Whether it is a word such as `latest`, which goes by what is on the machine.
    pub fn is_floating(&self) -> bool {
        Spec::parse(&self.version).is_some_and(|spec| spec.is_floating())
    }
}

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", self.tool.name, self.version).trim_end())
    }
}

fn for_uv(spec: &Spec) -> String {
    let number = spec.for_installer().replace("latest", "3");
    if spec.flavour == FREE_THREADED {
        number + FREE_THREADED
    } else {
        format!("{}{number}", spec.flavour)
    }
}

fn version_in(words: &str) -> Option<Version> {
    let found = NUMBER.captures(words)?;
    let part = |place| found.get(place).map_or(Some(0), |it| it.as_str().parse().ok());
    Some(Version::new(part(1)?, part(2)?, part(3)?))
}
