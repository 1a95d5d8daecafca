//! `local-ci web`, and the site that commit runs publish.

mod artifacts;
mod folders;
mod history;
mod published;
mod run_page;

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::{Value, json};

use crate::support::{Repo, World, read};

/// A report's folder.
struct Report(PathBuf);

/// A page's HTML.
struct Page(String);

impl Report {
    /// Runs `local-ci web`.
    fn written(world: &World) -> Self {
        let root = world.state().join(".web");
        world.run(&["web"]).ok().stdout(root.join("index.html").to_str().unwrap());
        Self(root)
    }

    /// Puts `site` in the config.
    fn published(world: &World) -> Self {
        let root = world.root.join("www/ci é");
        world.set("site", json!({ "dir": root, "url": "https://ci.example.invalid/x" }));
        Self(root)
    }

    fn page(&self, path: &str) -> Page {
        Page(read(&self.0.join(path)))
    }

    fn run(&self, id: u64) -> Page {
        self.page(&format!("app/runs/{id}/index.html"))
    }

    fn files(&self) -> Vec<PathBuf> {
        let entries = walkdir::WalkDir::new(&self.0).into_iter().map(Result::unwrap);
        entries
            .filter(|entry| !entry.file_type().is_dir())
            .map(walkdir::DirEntry::into_path)
            .collect()
    }

    #[track_caller]
    fn nowhere_says(&self, words: &str) {
        for file in self.files() {
            let content = std::fs::read(&file).unwrap();
            assert!(
                !String::from_utf8_lossy(&content).contains(words),
                "{} has {words}",
                file.display()
            );
        }
    }

    /// Every address is a relative one to a file that is there, or a link to GitHub.
    #[track_caller]
    fn is_whole(&self) {
        let address = Regex::new(r##"(?:href|src)="([^"#]*)(?:#([^"]*))?""##).unwrap();
        let is_page = |file: &PathBuf| file.extension().is_some_and(|kind| kind == "html");
        for page in self.files().into_iter().filter(is_page) {
            let html = read(&page);
            for found in address.captures_iter(&html) {
                let path = percent_decode_str(&found[1]).decode_utf8().unwrap();
                if path.starts_with("data:") || path.starts_with("https://github.com/owner/") {
                    continue;
                }
                let target =
                    if path.is_empty() { page.clone() } else { page.with_file_name(&*path) };
                assert!(
                    Path::new(&*path).is_relative() && target.is_file(),
                    "{}: {path}",
                    page.display()
                );
                if let Some(anchor) = found.get(2).filter(|anchor| !anchor.as_str().contains('L')) {
                    Page(read(&target)).has(&format!("id=\"{}\"", anchor.as_str()));
                }
            }
        }
    }
}

impl Page {
    #[track_caller]
    fn has(&self, words: &str) -> &Self {
        assert!(self.0.contains(words), "the page lacks {words:?}:\n{}", self.0);
        self
    }

    #[track_caller]
    fn lacks(&self, words: &str) -> &Self {
        assert!(!self.0.contains(words), "the page has {words:?}:\n{}", self.0);
        self
    }
}

/// A world in which `app` has these checks in its `.local-ci.json`.
fn with_checks(checks: &Value) -> (World, Repo) {
    let (world, app) = World::with_app(json!({}));
    app.land(&[(".local-ci.json", &json!({ "checks": checks }).to_string())]);
    (world, app)
}
