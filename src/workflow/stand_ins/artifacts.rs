//! `actions/upload-artifact` and `actions/download-artifact`, on the run's own artifacts.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use globset::Glob;
use walkdir::WalkDir;

use super::errand::{Errand, Stop};
use crate::model::{Artifact, ArtifactAction};
use crate::sys::files;
use crate::text;
use crate::workflow::search::Search;

pub fn upload(errand: &mut Errand<'_>) -> Result<(), Stop> {
    let (inputs, places) = (errand.inputs, errand.places);
    let name = inputs.get("name").unwrap_or("artifact");
    if name.contains(['"', ':', '<', '>', '|', '*', '?', '\r', '\n', '\\', '/'])
        || name.trim_matches('.').is_empty()
    {
        return Err(Stop::failure(format!("`{name}` is no valid name for an artifact")));
    }
    let search = Search::new(inputs.required("path")?.lines(), &places.workspace, &places.home())
        .map_err(Stop::failure)?;
    search.roots().into_iter().try_for_each(|root| errand.require_reach(root))?;
    let (roots, takes_hidden) = (
        search.roots(),
        inputs.is_on("include-hidden-files") || inputs.major_version().is_some_and(|it| it < 4),
    );
    let mut found = search.files_through_links();
    found.retain(|file| {
        file.is_file() && places.is_within_reach(file) && (takes_hidden || !is_hidden(file, &roots))
    });
    if found.is_empty() {
        let words = "no file matches `path`, so there is no artifact";
        return if inputs.get("if-no-files-found") == Some("error") {
            Err(Stop::failure(words))
        } else {
            Ok(errand.machine.note(words)?)
        };
    }
    let folder = files::free_name(&errand.machine.output_folder().join(name));
    {
        let mut all = errand.supplies.artifacts.lock().unwrap_or_else(PoisonError::into_inner);
        let is_taken =
            all.extract_if(.., |(own, _)| own == name && inputs.is_on("overwrite")).count() == 0
                && all.iter().any(|(own, _)| own == name);
        // Up to version 3 the uploads of one name were merged.
        if is_taken && inputs.major_version().is_none_or(|it| it > 3) {
            return Err(Stop::failure(format!("the run already has an artifact named `{name}`")));
        }
        all.push((name.to_owned(), folder.clone()));
    }
    let top = common_folder(&roots);
    found.iter().try_for_each(|file| {
        copy_plain(file, &folder.join(file.strip_prefix(&top).unwrap_or(file)))
    })?;
    let path = folder.file_name().unwrap_or_default().display().to_string();
    errand.machine.mark(Artifact {
        name: name.to_owned(),
        path,
        action: ArtifactAction::Reveal,
        marked: true,
    });
    Ok(errand.machine.note(&format!("`{name}` has {}", text::count(found.len(), "file")))?)
}

pub fn download(errand: &mut Errand<'_>) -> Result<(), Stop> {
    let (inputs, to) =
        (errand.inputs, errand.resolve(errand.inputs.get("path").unwrap_or_default())?);
    let pattern = Glob::new(inputs.get("pattern").unwrap_or("*"))
        .map_err(|error| Stop::failure(error.to_string()))?
        .compile_matcher();
    let mut all = errand.supplies.artifacts.lock().unwrap_or_else(PoisonError::into_inner).clone();
    all.retain(|(own, _)| {
        inputs.get("name").map_or_else(|| pattern.is_match(own), |name| name == own)
    });
    if let Some(name) = inputs.get("name").filter(|_| all.is_empty()) {
        return Err(Stop::failure(format!("no job has uploaded an artifact named `{name}`")));
    }
    let is_only_one = all.len() == 1 && inputs.major_version().is_some_and(|it| it >= 5);
    let is_flat = inputs.get("name").is_some() || inputs.is_on("merge-multiple") || is_only_one;
    for (name, folder) in &all {
        let own = if is_flat { to.clone() } else { to.join(name) };
        for file in WalkDir::new(folder).into_iter().flatten().filter(|it| it.file_type().is_file())
        {
            let copy = own.join(file.path().strip_prefix(folder).unwrap_or(file.path()));
            errand.require_reach(&copy)?;
            copy_plain(file.path(), &copy).map_err(|error| match error.kind() {
                io::ErrorKind::StorageFull => Stop::from(error),
                _ => Stop::failure(format!("could not unpack `{name}`: {error}")),
            })?;
        }
    }
    errand.output("download-path", to.display());
    Ok(errand.machine.note(&format!("it got {}", text::count(all.len(), "artifact")))?)
}

/// By its own name, or by that of a folder from where the search began.
fn is_hidden(file: &Path, roots: &[&Path]) -> bool {
    let above = roots.iter().find(|root| file.starts_with(root)).and_then(|root| root.parent());
    let own = above.and_then(|above| file.strip_prefix(above).ok()).unwrap_or(file);
    own.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// What the paths in an artifact count from.
fn common_folder(roots: &[&Path]) -> PathBuf {
    let holds_all =
        |folder: &&Path| folder.is_dir() && roots.iter().all(|root| root.starts_with(folder));
    roots
        .first()
        .and_then(|root| root.ancestors().find(holds_all))
        .unwrap_or(Path::new("/"))
        .to_owned()
}

/// As on GitHub, a file loses its mode, and a link becomes the file that it leads to.
fn copy_plain(from: &Path, to: &Path) -> io::Result<()> {
    files::create_parent(to)?;
    files::if_present(std::fs::remove_file(to))?;
    io::copy(&mut File::open(from)?, &mut File::create_new(to)?).map(drop)
}
