//! mise tasks whose names start with `localci:`.

mod depends;
mod files;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use self::depends::{ListedTask, Sparing};
use self::files::Files;
use super::builder::{PlanBuilder, Section};
use super::request::{Launch, Request};
use super::scope;
use crate::error::ProblemKind;
use crate::model::{Action, Command, Outcome};
use crate::sys::files::create_private_dir;
use crate::sys::{interrupt, paths};
use crate::text;

const NAMESPACE: &str = "localci:";

/// The label of the sections that speak of mise itself.
const MISE: &str = "mise tasks";

const INSTALL: &str = "install it from https://mise.jdx.dev";

const LISTING_TIMEOUT: Duration = Duration::from_mins(2);

struct TaskList {
    tasks: Vec<Task>,
    /// The folders of a monorepo that have tasks of any name.
    nested: Vec<PathBuf>,
    warnings: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Task {
    /// `//web:` for a nested task of a monorepo, else nothing.
    place: String,
    /// What follows the namespace.
    short: String,
    /// As mise lists it.
    name: String,
    sparing: Sparing,
}

pub struct Tasks<'a> {
    request: &'a Request<'a>,
    /// The nested folders whose tasks their monorepo has listed already.
    covered: HashSet<PathBuf>,
}

impl<'a> Tasks<'a> {
    pub fn new(request: &'a Request<'a>) -> Self {
        Self { request, covered: HashSet::new() }
    }

    /// Adds the tasks of the project at `root`. Says whether they take the place of detection.
    pub fn plan(&mut self, root: &Path, builder: &mut PlanBuilder) -> Result<bool> {
        let request = self.request;
        if self.covered.contains(root) || !files::may_have_tasks(root) {
            return Ok(false);
        }
        let is_here = root == request.root;
        let group = (!is_here).then(|| scope::group("mise", root, request.root));
        let mut section = builder.section(group, root);
        let Some(launch) = request.launch else {
            let reason = "--dry-run cannot list them without running the project's code; any \
                          `localci:` task would replace the detected checks";
            section.skip(MISE, reason);
            return Ok(false);
        };
        let files = Files::of(root);
        let mise = mise(root)?;
        match list(&mise, launch, request.options.for_verdict)? {
            Err(outcome) => section.known(MISE, outcome),
            Ok(TaskList { tasks, nested, warnings }) => {
                self.covered.extend(nested);
                for script in files.unlisted_scripts() {
                    let shown = text::quoted_path(script.strip_prefix(root).unwrap_or(&script));
                    section
                        .broken(MISE, format!("a task is not executable; run `chmod +x {shown}`"));
                }
                if !tasks.is_empty() && !warnings.is_empty() {
                    section.note(MISE, warnings);
                }
                add_tasks(tasks, &mise, &mut section);
            }
        }
        Ok(!section.is_empty())
    }
}

fn add_tasks(tasks: Vec<Task>, mise: &Command, section: &mut Section<'_>) {
    let (setups, checks): (Vec<_>, Vec<_>) = tasks.into_iter().partition(Task::is_setup);
    let setup = setups.iter().find(|setup| setup.place.is_empty());
    if let Some(setup) = setup {
        section.install("setup", run(setup, None, mise));
    }
    for task in &checks {
        let command = run(task, setup, mise);
        section.add(&format!("{}{}", task.place, task.short), None, Action::Run(command));
    }
}

/// mise exits 0 for a task that it skips: one whose outputs look fresh, or that a setting names.
fn run(task: &Task, done_setup: Option<&Task>, mise: &Command) -> Command {
    let (flag, skipped) = match (done_setup, task.sparing) {
        (Some(_), Sparing::AllDependencies) => (Some("--skip-deps"), ""),
        (Some(setup), Sparing::SetupAlone) => (None, setup.name.as_str()),
        _ => (None, ""),
    };
    let mut command = mise.clone().args(["run", "--force"]).args(flag).args([&task.name]);
    let settings = [("MISE_TASK_SKIP", skipped), ("MISE_TASK_SKIP_DEPENDS", "false")];
    command.env.extend(settings.map(|(name, value)| (name.to_owned(), value.to_owned())));
    command
}

/// mise for this project alone, with no arguments yet.
fn mise(root: &Path) -> Result<Command> {
    let own_state = paths::xdg("XDG_CACHE_HOME", ".cache")?.join("local-ci/mise");
    create_private_dir(&own_state)?;
    let settings = [
        // Without it a monorepo's nested tasks vanish with no word.
        ("MISE_EXPERIMENTAL", "1".to_owned()),
        ("MISE_TRUSTED_CONFIG_PATHS", root.display().to_string()),
        // mise records lasting trust in a monorepo unasked, which must not become the user's.
        ("MISE_STATE_DIR", own_state.display().to_string()),
        ("MISE_CEILING_PATHS", root.parent().unwrap_or(root).display().to_string()),
    ];
    Ok(Command {
        env: settings.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
        install: INSTALL.to_owned(),
        ..Command::new(["mise"], root)
    })
}

/// The inner error is the outcome of a listing that failed.
fn list(
    mise: &Command,
    launch: Launch<'_>,
    for_verdict: bool,
) -> Result<Result<TaskList, Outcome>> {
    let broken = |cause: String| Ok(Err(Outcome::BrokenSetup { cause }));
    let listing = launch(&mise.clone().args(["tasks", "--json", "--all"])).named("mise tasks");
    let plain = listing.env("NO_COLOR", "1").env("MISE_COLOR", "0");
    let output = match plain.timeout(LISTING_TIMEOUT).output() {
        Ok(output) => output,
        Err(error) if interrupt::pending().is_some() => return Err(error),
        // A commit is tried again once mise is there. To `check` a missing tool is only a warning.
        Err(error) if ProblemKind::NotOnPath.explains(&error) && for_verdict => {
            return Ok(Err(Outcome::ToolMissing { tool: "mise".into(), install: INSTALL.into() }));
        }
        Err(error) if ProblemKind::NotOnPath.explains(&error) => {
            return broken(format!("{error}; {INSTALL}"));
        }
        Err(error) => return broken(format!("{error:#}")),
    };
    let words = output.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    let warnings = text::shorten(&words, 600).into_owned();
    if !output.status.success() {
        return broken(format!("mise could not list the tasks ({}): {warnings}", output.status));
    }
    // In these two cases mise leaves out nested tasks, and only warns.
    if words.contains("Failed to parse") || words.contains("will not be loaded") {
        return broken(warnings);
    }
    if words.contains("unknown field") && words.contains("monorepo_root") {
        return broken(format!("{warnings}; update mise, or write `experimental_monorepo_root`"));
    }
    let listed: Vec<ListedTask> = match serde_json::from_slice(&output.stdout) {
        Ok(listed) => listed,
        Err(error) => return broken(format!("mise printed no list of tasks: {error}")),
    };
    let folder_of =
        |task: &ListedTask| Some(mise.dir.join(task.name.strip_prefix("//")?.split_once(':')?.0));
    let nested = listed.iter().filter_map(folder_of).collect();
    let own = listed.iter().filter(|task| !task.global && task.source.starts_with(&mise.dir));
    let mut tasks: Vec<Task> =
        own.filter_map(|task| Task::named(task.name.clone(), Sparing::of(task, &listed))).collect();
    tasks.sort();
    tasks.dedup();
    Ok(Ok(TaskList { tasks, nested, warnings }))
}

impl Task {
    fn named(name: String, sparing: Sparing) -> Option<Self> {
        let place_end = if name.starts_with("//") { name.find(':')? + 1 } else { 0 };
        let (place, rest) = name.split_at(place_end);
        let short = rest.strip_prefix(NAMESPACE)?.to_owned();
        Some(Self {
            place: if place == "//:" { "" } else { place }.to_owned(),
            short,
            name,
            sparing,
        })
    }

    fn is_setup(&self) -> bool {
        self.short == "setup"
    }
}
