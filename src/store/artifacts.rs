//! What a step left in its output folder, and the manifest that marks some of it.

use std::collections::HashSet;
use std::io;
use std::path::{Component, Path, PathBuf};

use fs_err as fs;
use serde::Deserialize;
use walkdir::WalkDir;

use super::RunFolder;
use crate::config::json;
use crate::model::{Artifact, ArtifactAction, StepId, StepRecord};
use crate::sys::files;

pub const MANIFEST: &str = "localci.artifacts.json";
pub const COMBINED_LOG: &str = "combined.log";

#[derive(Deserialize)]
struct ArtifactList {
    version: u64,
    #[serde(default)]
    artifacts: Vec<Marked>,
}

#[derive(Deserialize)]
struct Marked {
    name: String,
    path: PathBuf,
    action: ArtifactAction,
}

impl RunFolder {
    /// Puts the step's log in its output folder. A file of the step's own by that name gets a number.
    pub fn link_log(&self, id: StepId) -> io::Result<()> {
        let link = self.step_output(id).join(COMBINED_LOG);
        if files::is_taken(&link) {
            fs::rename(&link, files::free_name(&link))?;
        }
        fs::hard_link(self.step_log(id), link)
    }

    /// The artifacts that the step's manifest names, or the manifest's fault.
    pub fn read_manifest(&self, id: StepId) -> Result<Vec<Artifact>, String> {
        let file = self.step_output(id).join(MANIFEST);
        if file.is_symlink() {
            return Err(format!("{MANIFEST} is a link; write the file itself"));
        }
        let loaded = json::load::<ArtifactList>(&file, MANIFEST);
        let Some(manifest) = loaded.map_err(|bad| format!("{}; {}", bad.cause, bad.fix))? else {
            return Ok(Vec::new());
        };
        if manifest.version != 1 {
            return Err(format!("{MANIFEST}: version {} is unknown; write 1", manifest.version));
        }
        let (mut names, mut paths) = (HashSet::new(), HashSet::new());
        let check = |(place, marked): (usize, Marked)| {
            let fault = |fault: String| format!("{MANIFEST}: artifacts[{place}]: {fault}");
            let name = marked.name.trim().to_owned();
            let path = self.real_relative_path(id, &marked.path).map_err(fault)?;
            if name.is_empty() {
                return Err(fault("the name is blank".to_owned()));
            }
            if !names.insert(name.clone()) {
                return Err(fault(format!("the name `{name}` is used twice")));
            }
            if !paths.insert(path.clone()) {
                return Err(fault(format!("the path `{path}` is used twice")));
            }
            Ok(Artifact { name, path, action: marked.action, marked: true })
        };
        manifest.artifacts.into_iter().enumerate().map(check).collect()
    }

    /// The step's marked artifacts, then its other files by name. Links are not followed.
    pub fn artifacts(&self, id: StepId, step: &StepRecord) -> Vec<Artifact> {
        let folder = self.step_output(id);
        let marked: Vec<Artifact> = (step.artifacts.iter())
            .filter(|artifact| self.artifact_path(id, artifact).is_some())
            .cloned()
            .collect();
        let listed: HashSet<&str> = marked.iter().map(|artifact| artifact.path.as_str()).collect();
        let walk = WalkDir::new(&folder).min_depth(1).follow_root_links(false).sort_by_file_name();
        let ordinary: Vec<Artifact> = (walk.into_iter().flatten())
            .filter(|entry| entry.file_type().is_file())
            .filter_map(|entry| Some(entry.path().strip_prefix(&folder).ok()?.to_str()?.to_owned()))
            .filter(|path| path != MANIFEST && !listed.contains(path.as_str()))
            .map(|path| Artifact {
                name: path.clone(),
                path,
                action: ArtifactAction::View,
                marked: false,
            })
            .collect();
        [marked, ordinary].concat()
    }

    /// Where the artifact is; `None` if it is gone or now leads outside the step's folder.
    pub fn artifact_path(&self, id: StepId, artifact: &Artifact) -> Option<PathBuf> {
        let path = self.real_relative_path(id, Path::new(&artifact.path)).ok()?;
        Some(self.step_output(id).join(path))
    }

    fn real_relative_path(&self, id: StepId, path: &Path) -> Result<String, String> {
        let shown = path.display();
        if matches!(path.components().next(), None | Some(Component::RootDir)) {
            return Err(format!("the path `{shown}` must be relative to the output folder"));
        }
        let folder = self.step_output(id);
        let outside = || format!("the path `{shown}` leads outside the output folder");
        let real =
            folder.join(path).canonicalize().map_err(|_| format!("`{shown}` does not exist"))?;
        let real_folder =
            folder.canonicalize().ok().filter(|_| !folder.is_symlink()).ok_or_else(outside)?;
        match real.strip_prefix(real_folder).map_err(|_| outside())?.to_string_lossy() {
            inside if inside.is_empty() => Ok(".".to_owned()),
            inside => Ok(inside.into_owned()),
        }
    }
}
