//! Python environments that would import code from outside the commit.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::sys::files;
use crate::text;

/// Whether `dir` is such an environment, or its `bin`. The commit's files are in `top`.
pub fn imports_from_elsewhere(dir: &Path, top: &Path) -> bool {
    let venv = dir.parent().filter(|_| dir.ends_with("bin")).unwrap_or(dir);
    let entries = |dir: PathBuf| files::paths_in(&dir);
    ["pyvenv.cfg", "conda-meta"].iter().any(|sign| venv.join(sign).exists())
        && (entries(venv.join("lib")).flat_map(|lib| entries(lib.join("site-packages"))))
            .any(|entry| leads_outside(&entry, venv, top))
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
