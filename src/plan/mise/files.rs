//! What a project's mise files tell without starting mise.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::plan::scope;

const TASK_FOLDERS: [&str; 5] =
    ["mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks"];

/// Folders, and how the names of the `.toml` files in them that mise reads start.
const CONFIGS: [(&str, &[&str]); 8] = [
    ("", &["mise.", ".mise.", ".rtx."]),
    ("mise", &["config."]),
    ("mise/conf.d", &[""]),
    (".mise", &["config."]),
    (".mise/conf.d", &[""]),
    (".config", &["mise."]),
    (".config/mise", &["config.", "mise."]),
    (".config/mise/conf.d", &[""]),
];

/// The mise files of a project and of the folders that its monorepo names.
pub struct Files {
    roots: Vec<PathBuf>,
}

impl Files {
    pub fn of(root: &Path) -> Self {
        let patterns = |config: PathBuf| -> Option<Vec<String>> {
            parse(&config)?.get("monorepo")?.get("config_roots")?.clone().try_into().ok()
        };
        let patterns = configs(root).filter_map(patterns).flatten();
        let nested = patterns.flat_map(|pattern| scope::expand(&pattern, root).unwrap_or_default());
        Self { roots: [root.to_owned()].into_iter().chain(nested).collect() }
    }

    /// File tasks that mise leaves out with no word, since they are not executable.
    pub fn unlisted_scripts(&self) -> impl Iterator<Item = PathBuf> {
        let all = self.roots.iter().flat_map(|root| in_task_folders(root, "localci"));
        all.filter(|file| !is_executable(file) && file.is_file() && is_script(file))
    }
}

/// Whether mise must be asked. Many projects use it only to pin their tools.
pub fn may_have_tasks(root: &Path) -> bool {
    let may_define = |config: PathBuf| {
        parse(&config).is_none_or(|table| {
            table.keys().any(|key| key.starts_with("task") || key.contains("monorepo"))
        })
    };
    in_task_folders(root, "").any(|file| file.is_file())
        || configs(root).filter(|config| config.is_file()).any(may_define)
}

fn configs(root: &Path) -> impl Iterator<Item = PathBuf> {
    let named = ["MISE_DEFAULT_CONFIG_FILENAME", "MISE_OVERRIDE_CONFIG_FILENAMES"];
    let named = named.into_iter().filter_map(std::env::var_os).flat_map(|names| {
        std::env::split_paths(&names).map(|name| root.join(name)).collect::<Vec<_>>()
    });
    usual_configs(root).chain(named)
}

fn usual_configs(root: &Path) -> impl Iterator<Item = PathBuf> {
    CONFIGS.into_iter().flat_map(|(folder, starts)| {
        let entries = crate::sys::files::entries(&root.join(folder));
        let named = entries.filter(|entry| {
            starts.iter().any(|start| entry.file_name().to_string_lossy().starts_with(start))
        });
        named.map(|entry| entry.path()).filter(|path| path.extension() == Some("toml".as_ref()))
    })
}

fn parse(config: &Path) -> Option<toml::Table> {
    std::fs::read_to_string(config).ok()?.parse().ok()
}

fn in_task_folders(root: &Path, below: &str) -> impl Iterator<Item = PathBuf> {
    let walk = |folder| WalkDir::new(folder).follow_links(true).sort_by_file_name();
    let folders = TASK_FOLDERS.map(|folder| root.join(folder).join(below));
    folders.into_iter().flat_map(walk).flatten().map(DirEntry::into_path)
}

fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|found| found.permissions().mode() & 0o111 != 0)
}

/// Notes and data may lie among the tasks.
fn is_script(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_named_so = file.extension().is_none_or(|end| end == "sh" || end == "bash");
    is_executable(file)
        || (is_named_so && !name.starts_with('.') && name != "README")
        || std::fs::read(file).is_ok_and(|script| script.starts_with(b"#!"))
}
