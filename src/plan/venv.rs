//! Keeping a verdict out of Python environments that would import another checkout's code.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::git::Checkout;
use crate::model::{Action, Command, Step};
use crate::text;

const ACTIVE: &str = "VIRTUAL_ENV";

/// Takes the foreign environments out of what each step inherits.
pub fn shut_out_foreign(steps: &mut [Step], root: &Path) {
    let foreign = foreign_bins(root);
    if foreign.is_empty() {
        return;
    }
    for step in steps {
        if let Action::Run(command) = &mut step.action {
            shut_out(&foreign, command);
        }
    }
}

/// The `bin` of each environment, active or on PATH, that is not for the checkout around `dir`.
pub fn foreign_bins(dir: &Path) -> Vec<PathBuf> {
    let top = Checkout::top_above(dir).unwrap_or(dir);
    let path = env::var_os("PATH").unwrap_or_default();
    let is_environment = |bin: &PathBuf| {
        ["../pyvenv.cfg", "../conda-meta"].iter().any(|mark| bin.join(mark).exists())
    };
    let bins = env::split_paths(&path).filter(is_environment).chain(active_bin());
    bins.filter(|bin| bin.join("..").canonicalize().is_ok_and(|venv| is_foreign(&venv, top)))
        .collect()
}

pub fn active_bin() -> Option<PathBuf> {
    env::var_os(ACTIVE).filter(|venv| !venv.is_empty()).map(|venv| Path::new(&venv).join("bin"))
}

fn shut_out(foreign: &[PathBuf], command: &mut Command) {
    let path = command.env.get("PATH").cloned().or_else(|| env::var("PATH").ok());
    let path = path.unwrap_or_default();
    let kept: Vec<&str> =
        path.split(':').filter(|dir| !foreign.iter().any(|bin| bin == Path::new(dir))).collect();
    command.env.insert("PATH".to_owned(), kept.join(":"));
    if active_bin().is_some_and(|bin| foreign.contains(&bin)) {
        command.env.entry(ACTIVE.to_owned()).or_default();
    }
    let has_program = |bin: &&PathBuf| command.argv.iter().take(1).any(|p| bin.join(p).is_file());
    if let Some(bin) = foreign.iter().find(has_program) {
        command.install = format!(
            "the one in {} may import another checkout's code; commit a `uv.lock`, or use an \
             environment outside any checkout that has no editable install",
            text::quoted_path(bin),
        );
    }
}

fn is_foreign(venv: &Path, top: &Path) -> bool {
    let entries = |dir: PathBuf| dir.read_dir().into_iter().flatten().flatten().map(|e| e.path());
    let mut installed =
        entries(venv.join("lib")).flat_map(|lib| entries(lib.join("site-packages")));
    Checkout::top_above(venv).is_some_and(|home| home != top)
        || installed.any(|entry| leads_outside(&entry, venv, top))
}

/// Whether this entry of `site-packages` is an editable install of code from elsewhere.
fn leads_outside(entry: &Path, venv: &Path, top: &Path) -> bool {
    let read = |file: &Path| std::fs::read(file).unwrap_or_default();
    match entry.extension().and_then(|extension| extension.to_str()) {
        Some("pth") => String::from_utf8_lossy(&read(entry)).lines().any(|line| {
            // Python too passes over a line that names nothing on the disk.
            entry.with_file_name(line.trim_end()).canonicalize().is_ok_and(|dir| {
                let is_library = dir.ends_with("site-packages") || dir.ends_with("dist-packages");
                !(is_library || dir.starts_with(venv) || dir.starts_with(top))
            })
        }),
        // An install that works through an import hook has no path in its `.pth`.
        Some("dist-info") => {
            let origin = read(&entry.join("direct_url.json"));
            let origin: Value = serde_json::from_slice(&origin).unwrap_or_default();
            let source = origin["url"].as_str().and_then(|url| url.strip_prefix("file://"));
            let own = text::url_path(&top.to_string_lossy());
            origin["dir_info"]["editable"] == true
                && !source.is_some_and(|source| Path::new(source).starts_with(own))
        }
        _ => false,
    }
}
