//! The programs that a repo's checks start, and the folders that cron needs to find them.

use std::env;
use std::path::{Path, PathBuf};

use crate::config::Repo;
use crate::model::Step;
use crate::sys::{Environment, paths};

pub const CRON_PATH: &str = "/usr/bin:/bin";

/// As far as can be told without running anything: `requires`, the wrapper, and each command's
/// first word.
pub fn of_repo(repo: &Repo, steps: &[Step]) -> Vec<String> {
    let lines: Vec<String> =
        steps.iter().filter_map(Step::command).map(crate::model::Command::line).collect();
    let deploy = repo.deploy.iter().map(|deploy| &deploy.run.0);
    let first_words = lines.iter().chain(deploy).filter_map(|line| line.split_whitespace().next());
    let is_name =
        |word: &&str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c));
    let mut programs: Vec<String> = (repo.requires.iter().map(crate::config::Requirement::tool))
        .chain(repo.wrapper.first().map(String::as_str))
        .chain(first_words.filter(is_name))
        .map(String::from)
        .collect();
    programs.sort();
    programs.dedup();
    programs
}

/// The folders of this PATH that decide which program a name stands for: all before cron's own,
/// since a check may start anything, and those after them that hold one of `programs`.
pub fn folders_for_cron(programs: &[String]) -> Vec<PathBuf> {
    let is_crons = |folder: &Path| env::split_paths(CRON_PATH).any(|own| own == folder);
    // These belong to one shell and one project, and must not leak into every repo's checks.
    let is_passing = |folder: &Path| {
        folder.ends_with("node_modules/.bin") || folder.with_file_name("pyvenv.cfg").exists()
    };
    let names = programs.iter().map(String::as_str).chain(["git", "gh"]);
    let found: Vec<PathBuf> =
        names.filter_map(|name| paths::find_program(name, Path::new("/"))).collect();
    let (mut folders, mut is_past_crons) = (Vec::new(), false);
    for folder in env::split_paths(Environment::inherited().get("PATH").unwrap_or_default()) {
        is_past_crons |= is_crons(&folder);
        let is_needed = !is_passing(&folder)
            && (!is_past_crons || found.iter().any(|program| program.parent() == Some(&folder)));
        if is_needed
            && folder.is_absolute()
            && folder.is_dir()
            && !is_crons(&folder)
            && !folders.contains(&folder)
        {
            folders.push(folder);
        }
    }
    folders
}
