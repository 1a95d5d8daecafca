//! The workflow files of a checkout. All are read at once, since a job may change them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Mistake;
use super::file::Workflow;
use super::library::RemoteRepo;
use crate::config::json;
use crate::sys::files;

pub const FOLDER: &str = ".github/workflows";

/// By name.
#[derive(Clone)]
pub struct Workflows(pub(super) Vec<WorkflowFile>);

#[derive(Clone)]
pub(super) struct WorkflowFile {
    /// As the repository names it.
    pub path: String,
    /// What its jobs' labels start with: its name less the extension.
    pub stem: String,
    pub content: Result<Arc<Workflow>, Mistake>,
}

impl Workflows {
    pub fn read(top: &Path) -> Self {
        Self::in_repo(top, "")
    }

    pub(super) fn of_remote(repo: &RemoteRepo) -> Self {
        Self::in_repo(&repo.dir, &format!("{}/", repo.name))
    }

    /// `owner` is what comes before each path in messages.
    fn in_repo(top: &Path, owner: &str) -> Self {
        let is_yaml =
            |path: &PathBuf| path.extension().is_some_and(|it| it == "yml" || it == "yaml");
        let mut all: Vec<PathBuf> = files::paths_in(&top.join(FOLDER)).filter(is_yaml).collect();
        all.sort();
        Self(
            all.iter()
                .filter(|path| !path.is_dir())
                .map(|path| WorkflowFile::read(path, owner))
                .collect(),
        )
    }

    pub(super) fn at(&self, path: &str) -> Option<&WorkflowFile> {
        self.0.iter().find(|file| path.starts_with(FOLDER) && file.path.ends_with(path))
    }

    pub(super) fn has_invalid(&self) -> bool {
        self.0.iter().any(|file| file.content.is_err())
    }

    /// Those that GitHub would accept.
    pub(super) fn valid(&self) -> impl Iterator<Item = &Workflow> {
        self.0.iter().filter_map(|file| file.content.as_deref().ok())
    }
}

impl WorkflowFile {
    fn read(file: &Path, owner: &str) -> Self {
        let path = format!("{owner}{FOLDER}/{}", file.file_name().unwrap_or_default().display());
        let content = match json::read(file, "the file") {
            Ok(Some(source)) => Workflow::parse(&path, &source).map(Arc::new),
            Ok(None) => Mistake::at(1, "it is a link to nothing"),
            Err(problem) => Mistake::at(1, format!("{}; {}", problem.cause, problem.fix)),
        };
        Self { path, stem: file.file_stem().unwrap_or_default().display().to_string(), content }
    }
}
