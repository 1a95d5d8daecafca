//! mise tasks whose names start with `localci:`.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use walkdir::WalkDir;

use super::draft::{Draft, Row};
use super::{Launch, Request, scope};
use crate::error::Problem;
use crate::model::{Action, Command, Outcome};
use crate::sys::interrupt;
use crate::text;

const NAMESPACE: &str = "localci:";

/// The label of the rows that speak of mise itself.
const MISE: &str = "mise tasks";

const INSTALL: &str = "install it from https://mise.jdx.dev";

const LISTING_TIMEOUT: Duration = Duration::from_mins(2);

const TASK_FOLDERS: [&str; 5] =
    ["mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks"];

/// Folders, and how the names of the `.toml` files in them that mise reads start.
const CONFIGS: [(&str, &[&str]); 7] = [
    ("", &["mise.", ".mise.", ".rtx."]),
    ("mise", &["config."]),
    (".mise", &["config."]),
    (".mise/conf.d", &[""]),
    (".config", &["mise."]),
    (".config/mise", &["config.", "mise."]),
    (".config/mise/conf.d", &[""]),
];

#[derive(Deserialize)]
struct Listed {
    name: String,
    source: PathBuf,
    #[serde(default)]
    global: bool,
}

struct Listing {
    tasks: Vec<Task>,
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
}

/// Adds the tasks of the project at `root`. Says whether they take the place of detection.
pub fn plan(root: &Path, request: &Request<'_>, draft: &mut Draft) -> Result<bool> {
    if !may_have_tasks(root) {
        return Ok(false);
    }
    let is_here = root == request.root;
    let prefix = if is_here { String::new() } else { scope::prefix("mise", root, request.root) };
    let mut row = draft.row(prefix, root);
    let Some(launch) = request.launch else {
        let reason = "--dry-run cannot list them without running the project's code; any \
                      `localci:` task would replace the detected checks";
        row.skip(MISE, reason);
        return Ok(false);
    };
    match list(root, launch, request.options.for_verdict)? {
        Err(outcome) => row.known(MISE, outcome),
        Ok(Listing { tasks, warnings }) => {
            refuse_unlisted_scripts(root, &mut row);
            if !tasks.is_empty() && !warnings.is_empty() {
                row.note(MISE, warnings);
            }
            add_tasks(tasks, root, &mut row);
        }
    }
    Ok(!row.is_empty())
}

fn add_tasks(tasks: Vec<Task>, root: &Path, row: &mut Row<'_>) {
    let (setups, checks): (Vec<_>, Vec<_>) = tasks.into_iter().partition(Task::is_setup);
    let setup = setups.iter().find(|setup| setup.place.is_empty());
    if let Some(setup) = setup {
        row.install("setup", run(setup, "", root));
    }
    for task in &checks {
        // A task that depends on the setup would run it again.
        let command = run(task, setup.map_or("", |setup| &setup.name), root);
        row.add(&format!("{}{}", task.place, task.short), None, Action::Run(command));
    }
}

/// mise exits 0 for a task that it skips: one whose outputs look fresh, or that a setting names.
fn run(task: &Task, skipped: &str, root: &Path) -> Command {
    let mut command = mise(&["run", "--force", &task.name], root);
    let settings = [("MISE_TASK_SKIP", skipped), ("MISE_TASK_SKIP_DEPENDS", "false")];
    command.env.extend(settings.map(|(name, value)| (name.to_owned(), value.to_owned())));
    command
}

fn mise(args: &[&str], root: &Path) -> Command {
    let settings = [
        // Without it a monorepo's nested tasks vanish with no word.
        ("MISE_EXPERIMENTAL", "1".to_owned()),
        ("MISE_TRUSTED_CONFIG_PATHS", root.display().to_string()),
        ("MISE_CEILING_PATHS", root.parent().unwrap_or(root).display().to_string()),
    ];
    Command {
        env: settings.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
        install: INSTALL.to_owned(),
        ..Command::new(["mise"].iter().chain(args).copied(), root)
    }
}

/// The inner error is the outcome of a listing that failed.
fn list(root: &Path, launch: Launch<'_>, for_verdict: bool) -> Result<Result<Listing, Outcome>> {
    let broken = |cause: String| Ok(Err(Outcome::BrokenSetup { cause }));
    let listing = launch(&mise(&["tasks", "--json", "--all"], root)).named("mise tasks");
    let plain = listing.env("NO_COLOR", "1").env("MISE_COLOR", "0");
    let output = match plain.timeout(LISTING_TIMEOUT).output() {
        Ok(output) => output,
        Err(error) if interrupt::pending().is_some() => return Err(error),
        // A commit is tried again once mise is there. To `check` a missing tool is only a warning.
        Err(error) if error.is::<Problem>() && for_verdict => {
            return Ok(Err(Outcome::ToolMissing { tool: "mise".into(), install: INSTALL.into() }));
        }
        Err(error) if error.is::<Problem>() => return broken(format!("{error}; {INSTALL}")),
        Err(error) => return broken(format!("{error:#}")),
    };
    let words = output.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    let warnings = text::shorten(&words, 600).into_owned();
    if !output.status.success() {
        return broken(format!("mise could not list the tasks ({}): {warnings}", output.status));
    }
    // A mise that does not know the key leaves out every nested task, and only warns.
    if words.contains("unknown field") && words.contains("monorepo_root") {
        return broken(format!("{warnings}; update mise, or write `experimental_monorepo_root`"));
    }
    let listed: Vec<Listed> = match serde_json::from_slice(&output.stdout) {
        Ok(listed) => listed,
        Err(error) => return broken(format!("mise printed no list of tasks: {error}")),
    };
    let own = listed.into_iter().filter(|task| !task.global && task.source.starts_with(root));
    let mut tasks: Vec<Task> = own.filter_map(|task| Task::named(task.name)).collect();
    tasks.sort();
    tasks.dedup();
    Ok(Ok(Listing { tasks, warnings }))
}

impl Task {
    fn named(name: String) -> Option<Self> {
        let place_end = if name.starts_with("//") { name.find(':')? + 1 } else { 0 };
        let (place, rest) = name.split_at(place_end);
        let short = rest.strip_prefix(NAMESPACE)?.to_owned();
        Some(Self { place: if place == "//:" { "" } else { place }.to_owned(), short, name })
    }

    fn is_setup(&self) -> bool {
        self.short == "setup"
    }
}

/// Whether mise must be asked. Many projects use it only to pin their tools.
fn may_have_tasks(root: &Path) -> bool {
    let may_define = |config: PathBuf| {
        let source = std::fs::read_to_string(config).ok();
        let table = source.and_then(|source| source.parse::<toml::Table>().ok());
        table.is_none_or(|table| {
            table.keys().any(|key| key.starts_with("task") || key.contains("monorepo"))
        })
    };
    let named = ["MISE_DEFAULT_CONFIG_FILENAME", "MISE_OVERRIDE_CONFIG_FILENAMES"];
    let named = named.into_iter().filter_map(std::env::var_os).flat_map(|names| {
        std::env::split_paths(&names).map(|name| root.join(name)).collect::<Vec<_>>()
    });
    TASK_FOLDERS.iter().any(|folder| root.join(folder).is_dir())
        || usual_configs(root).chain(named).filter(|config| config.is_file()).any(may_define)
}

fn usual_configs(root: &Path) -> impl Iterator<Item = PathBuf> {
    CONFIGS.into_iter().flat_map(|(folder, starts)| {
        let entries = root.join(folder).read_dir().into_iter().flatten().flatten();
        let named = entries.filter(|entry| {
            starts.iter().any(|start| entry.file_name().to_string_lossy().starts_with(start))
        });
        named.map(|entry| entry.path()).filter(|path| path.extension() == Some("toml".as_ref()))
    })
}

/// mise leaves out a file task that is not executable, with no word.
fn refuse_unlisted_scripts(root: &Path, row: &mut Row<'_>) {
    let folders = TASK_FOLDERS.iter().map(|folder| root.join(folder).join("localci"));
    for entry in folders.flat_map(|folder| WalkDir::new(folder).sort_by_file_name()).flatten() {
        let path = entry.path();
        let is_plain = path
            .metadata()
            .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 == 0);
        if is_plain && std::fs::read(path).is_ok_and(|script| script.starts_with(b"#!")) {
            let shown = text::quoted_path(path.strip_prefix(root).unwrap_or(path));
            row.broken(
                MISE,
                format!("mise ignores a task that is not executable; run `chmod +x {shown}`"),
            );
        }
    }
}
