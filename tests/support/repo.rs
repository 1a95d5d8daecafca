//! A bare origin, and the user's clone that pushes to it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Ran, program_in, write};

pub struct Repo {
    pub name: String,
    pub origin: PathBuf,
    /// The user's own clone.
    pub clone: PathBuf,
    root: PathBuf,
}

impl Repo {
    pub(super) fn create(root: &Path, name: &str) -> Self {
        let (origin, clone) =
            (root.join(format!("origins/{name}.git")), root.join("src").join(name));
        let repo = Self { name: name.to_owned(), origin, clone, root: root.to_owned() };
        repo.git_in(root, &["init", "-q", "--bare", "--template=", repo.origin.to_str().unwrap()]);
        repo.git_in(
            root,
            &["clone", "-q", repo.origin.to_str().unwrap(), repo.clone.to_str().unwrap()],
        );
        repo.land(&[("README", name)]);
        repo
    }

    /// Its entry for the config: watched on `main` in an owned clone, unless `settings` differ.
    /// A `null` takes a key out.
    pub fn entry(&self, settings: Value) -> Value {
        let name = &self.name;
        let mut entry = json!({ "name": name, "slug": format!("owner/{name}"), "remote": self.origin, "branches": ["main"] });
        let Value::Object(settings) = settings else { panic!("settings are an object") };
        let keys = entry.as_object_mut().unwrap();
        if settings.contains_key("workdir") {
            keys.remove("remote");
        }
        keys.extend(settings);
        keys.retain(|_, value| !value.is_null());
        entry
    }

    /// A linked worktree of the user's clone, to configure as a workdir.
    pub fn worktree(&self) -> PathBuf {
        let path = self.root.join("work dir é").join(&self.name);
        self.git(&["worktree", "add", "-q", "--detach", path.to_str().unwrap()]);
        path
    }

    /// Makes `origin` read as `url`, while git still talks to the local one.
    pub fn pose_as(&self, url: &str) {
        self.git(&["remote", "set-url", "origin", url]);
        self.git(&["config", "--global", &format!("url.{}.insteadOf", self.origin.display()), url]);
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.git_in(&self.clone, args)
    }

    #[track_caller]
    pub fn git_in(&self, dir: &Path, args: &[&str]) -> String {
        Ran::of(program_in(&self.root, "git").current_dir(dir).args(args))
            .ok()
            .stdout
            .trim_end()
            .to_owned()
    }

    pub fn head(&self) -> String {
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn write(&self, files: &[(&str, &str)]) {
        for (path, content) in files {
            write(&self.clone.join(path), content);
        }
    }

    /// Writes `files` and commits everything. Gives the sha.
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        self.write(files);
        self.git(&["add", "-A"]);
        let title =
            files.first().map_or("Change nothing".to_owned(), |(path, _)| format!("Change {path}"));
        self.git(&["commit", "-q", "--allow-empty", "-m", &title]);
        self.head()
    }

    /// Commits and pushes to `main`.
    pub fn land(&self, files: &[(&str, &str)]) -> String {
        let sha = self.commit(files);
        self.git(&["push", "-q", "origin", "HEAD:refs/heads/main"]);
        sha
    }

    /// Pushes one commit on top of HEAD to another branch, and leaves HEAD as it was.
    pub fn branch(&self, name: &str, files: &[(&str, &str)]) -> String {
        let sha = self.commit(files);
        self.git(&["push", "-q", "--force", "origin", &format!("HEAD:refs/heads/{name}")]);
        self.git(&["reset", "-q", "--hard", "HEAD~"]);
        sha
    }

    /// The line in `<git-dir>/local-ci-status`, or nothing.
    pub fn marker(&self) -> String {
        std::fs::read_to_string(self.clone.join(".git/local-ci-status")).unwrap_or_default()
    }
}
