//! Which DDEV container a PHP folder belongs to, and running commands in it.

use std::path::{Path, PathBuf};

use super::scanned_dir::{ScannedDir, text_of, yaml_scalar};
use super::tool;
use crate::model::Command;

const CONFIG: &str = ".ddev/config.yaml";

/// Where the container has the project's root.
const MOUNT: &str = "/var/www/html";

const INSTALL: &str = "install DDEV from https://ddev.com";

pub struct Ddev<'a> {
    /// ddev finds its project from the folder that it starts in, so it always starts here.
    pub root: &'a Path,
    folder: &'a Path,
    /// The folder is a git checkout of its own in the project's `vendor`.
    pub is_nested: bool,
}

impl<'a> Ddev<'a> {
    /// `None` for a folder in no DDEV project, and inside the container itself.
    pub fn around(scanned: &ScannedDir<'a>) -> Option<Self> {
        if std::env::var_os("IS_DDEV_PROJECT").is_some_and(|value| value == "true") {
            return None;
        }
        let enclosing = enclosing_project(scanned.path);
        let root = enclosing.or_else(|| scanned.upwards().find(|dir| is_project(dir)))?;
        Some(Self { root, folder: scanned.path, is_nested: enclosing.is_some() })
    }

    /// Where the container has the host's `path`.
    pub fn inside(&self, path: &Path) -> String {
        let below = path.strip_prefix(self.root).unwrap_or(path);
        Path::new(MOUNT).join(below).components().collect::<PathBuf>().display().to_string()
    }

    /// ddev passes on no variables, and without `--raw` its bash would expand the arguments.
    pub fn exec(&self, variables: &[&str]) -> Command {
        let exec = tool::command("ddev exec -d", self.root, INSTALL);
        exec.args([&self.inside(self.folder), "--raw", "--", "env", "CI=true"])
            .args(variables.iter().copied())
    }

    /// `ddev composer` works only on the project's `composer_root`, whatever the folder.
    pub fn composer(&self) -> Command {
        let config = text_of(&self.root.join(CONFIG));
        let composer_root = config.lines().find_map(|line| line.strip_prefix("composer_root:"));
        if self.root.join(composer_root.map_or("", yaml_scalar)) == self.folder {
            tool::command("ddev composer", self.root, INSTALL)
        } else {
            self.exec(&[]).args(["composer"])
        }
    }
}

pub fn is_project(dir: &Path) -> bool {
    dir.join(CONFIG).is_file()
}

/// The DDEV project in whose `vendor` the checkout at `dir` sits. Only the nearest `vendor` counts.
fn enclosing_project(dir: &Path) -> Option<&Path> {
    let root = dir.ancestors().skip(1).find(|above| above.ends_with("vendor"))?.parent()?;
    let uses_composer = ["composer.json", "composer.lock"].iter().any(|f| root.join(f).is_file());
    (dir.join(".git").exists() && uses_composer && is_project(root)).then_some(root)
}
