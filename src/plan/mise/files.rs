//! What a project's mise files tell without starting mise.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::plan::scope;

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

/// Whether mise must be asked. Many projects use it only to pin their tools.
pub fn may_have_tasks(root: &Path) -> bool {
    let may_define = |config: PathBuf| {
        parse(&config).is_none_or(|table| {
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

fn parse(config: &Path) -> Option<toml::Table> {
    std::fs::read_to_string(config).ok()?.parse().ok()
}

/// The folders that a monorepo's `config_roots` name.
fn nested_roots(root: &Path) -> Vec<PathBuf> {
    let patterns = |config: PathBuf| -> Option<Vec<String>> {
        parse(&config)?.get("monorepo")?.get("config_roots")?.clone().try_into().ok()
    };
    let patterns = usual_configs(root).filter_map(patterns).flatten();
    patterns.flat_map(|pattern| scope::expand(&pattern, root).unwrap_or_default()).collect()
}

/// File tasks that mise leaves out with no word, since they are not executable.
pub fn unlisted_scripts(root: &Path) -> impl Iterator<Item = PathBuf> {
    let roots = [root.to_owned()].into_iter().chain(nested_roots(root));
    let folders = roots.flat_map(|root| TASK_FOLDERS.map(|dir| root.join(dir).join("localci")));
    let entries = folders.flat_map(|folder| WalkDir::new(folder).sort_by_file_name()).flatten();
    entries.map(DirEntry::into_path).filter(|path| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 == 0)
            && std::fs::read(path).is_ok_and(|script| script.starts_with(b"#!"))
    })
}
