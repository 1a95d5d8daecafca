//! One scanned folder, as a driver sees it.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;

use globset::GlobBuilder;

use crate::error::Problem;
use crate::git::Checkout;
use crate::model::Kind;
use crate::plan::listing::Listings;
use crate::plan::request::{Options, Request};
use crate::plan::scope::Folder;
use crate::sys::Environment;

/// What all the folders of one plan share.
pub struct Scan<'a> {
    pub request: &'a Request<'a>,
    /// Every scanned folder, and whether detection is on there.
    detects_in: HashMap<&'a Path, bool>,
    listings: &'a Listings,
}

impl<'a> Scan<'a> {
    pub fn new(
        request: &'a Request<'a>,
        folders: impl Iterator<Item = &'a Folder>,
        listings: &'a Listings,
    ) -> Self {
        let detects_in = folders.map(|folder| (&*folder.path, folder.detects)).collect();
        Self { request, detects_in, listings }
    }
}

pub struct ScannedDir<'a> {
    pub path: &'a Path,
    pub options: Options,
    pub environment: &'a Environment,
    pub has_custom_checks: bool,
    scan: &'a Scan<'a>,
    files: OnceCell<Vec<String>>,
}

impl<'a> ScannedDir<'a> {
    pub fn new(folder: &'a Folder, scan: &'a Scan<'a>) -> Self {
        let checks = folder.manifest.iter().flat_map(|manifest| &manifest.checks);
        Self {
            path: &folder.path,
            options: scan.request.options,
            environment: scan.request.environment,
            has_custom_checks: checks.map(|check| check.kind).any(Kind::is_check),
            scan,
            files: OnceCell::new(),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.path.join(name).is_file()
    }

    pub fn first_of<'n>(&self, names: &[&'n str]) -> Option<&'n str> {
        names.iter().copied().find(|name| self.has(name))
    }

    /// Whether git tracks the file `name` in `dir`, or would add it.
    pub fn is_listed(&self, dir: &Path, name: &str) -> bool {
        self.scan.listings.has(dir, name)
    }

    /// The project's own files below this folder whose relative paths are `wanted`.
    pub fn files(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &str> {
        let all = self.files.get_or_init(|| self.scan.listings.files_in(self.path));
        let is_there = |path: &str| self.path.join(path).is_file();
        all.iter().map(String::as_str).filter(move |path| wanted(path) && is_there(path))
    }

    /// The scanned folders that lie between this one and one of its files.
    pub fn scanned_on_way_to<'f>(&self, file: &'f str) -> impl Iterator<Item = &'f Path> {
        let folders = Path::new(file).ancestors().skip(1);
        folders.filter(|dir| {
            *dir != Path::new("") && self.scan.detects_in.contains_key(&*self.path.join(dir))
        })
    }

    /// Whether the drivers look at `dir` in this run too.
    pub fn is_detected(&self, dir: &Path) -> bool {
        self.scan.detects_in.get(dir) == Some(&true)
    }

    /// This folder, then each one above it as far as the top of its repository.
    pub fn upwards(&self) -> impl Iterator<Item = &'a Path> + use<'a> {
        let top = Checkout::top_above(self.path);
        self.path.ancestors().take_while(move |dir| top.is_none_or(|top| dir.starts_with(top)))
    }

    /// Whether the globs of the workspace at `root` take in this folder. `!` leaves out.
    pub fn is_member<'g>(&self, root: &Path, globs: impl IntoIterator<Item = &'g str>) -> bool {
        let relative = self.path.strip_prefix(root).unwrap_or(self.path);
        let matches = |glob: &str| {
            let glob = glob.trim_start_matches("./").trim_end_matches('/');
            let glob = GlobBuilder::new(glob).literal_separator(true).build();
            glob.is_ok_and(|glob| glob.compile_matcher().is_match(relative))
        };
        let (out, taken): (Vec<_>, Vec<_>) = globs.into_iter().partition(|g| g.starts_with('!'));
        taken.into_iter().any(matches) && !out.into_iter().any(|glob| matches(&glob[1..]))
    }
}

pub fn has_extension(path: &str, extension: &str) -> bool {
    path.strip_suffix(extension).is_some_and(|stem| stem.ends_with('.'))
}

/// A file that is only searched for hints, and so is empty if it cannot be read.
pub fn text_of(path: &Path) -> String {
    let bytes = std::fs::read(path).unwrap_or_default();
    String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()
}

/// A file that is missing is an empty table.
pub fn toml_in(dir: &Path, name: &str) -> Result<toml::Table, Problem> {
    let source = text_of(&dir.join(name));
    source.parse().map_err(|error: toml::de::Error| {
        let before = &source.as_bytes()[..error.span().map_or(0, |span| span.start)];
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        let fault = error.message().trim_end();
        Problem::refused(format!("{name}, line {line}: not valid TOML: {fault}"), "fix that line")
    })
}

/// The value at a dotted path such as `tool.ruff`.
pub fn toml_at<'t>(table: &'t toml::Table, path: &str) -> Option<&'t toml::Value> {
    let mut keys = path.split('.');
    let first = table.get(keys.next()?)?;
    keys.try_fold(first, |value, key| value.get(key))
}

pub fn toml_strings(list: Option<&toml::Value>) -> impl Iterator<Item = &str> {
    list.and_then(toml::Value::as_array).into_iter().flatten().filter_map(toml::Value::as_str)
}

/// A YAML scalar, less its quotes and any comment after it.
pub fn yaml_scalar(raw: &str) -> &str {
    raw.split(" #").next().unwrap_or_default().trim().trim_matches(['"', '\''])
}
