//! The shape of `src/`, as `docs/code.md` describes it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::{project_file, read};

/// A module uses only those in earlier rows.
const ORDER: &[&[&str]] = &[
    &["text"],
    &["error"],
    &["model"],
    &["sys"],
    &["config", "git", "github"],
    &["store"],
    &["workspace"],
    &["plan"],
    &["workflow"],
    &["exec"],
    &["engine"],
    &["gate"],
    &["setup"],
    &["report"],
    &["cli"],
];

type ModulePath = Vec<String>;

fn sources() -> Vec<(ModulePath, PathBuf)> {
    let src = project_file("src");
    let files = walkdir::WalkDir::new(&src).into_iter().map(|entry| entry.unwrap().into_path());
    let module = |file: &Path| -> ModulePath {
        let parts = file.strip_prefix(&src).unwrap().with_extension("");
        parts.iter().map(|part| part.display().to_string()).filter(|part| part != "mod").collect()
    };
    (files.filter(|file| file.extension().is_some_and(|kind| kind == "rs")))
        .map(|file| (module(&file), file))
        .filter(|(module, _)| !matches!(module[0].as_str(), "lib" | "main"))
        .collect()
}

/// Every path into this crate that the file names outside its tests, counted from the root.
fn paths_used(module: &[String], file: &Path) -> Vec<ModulePath> {
    let source = read(file);
    let code = source.split("#[cfg(test)]").next().unwrap();
    let pattern = Regex::new(r"\b((?:crate|super)(?:::\w+)*)(?:::\{([^}]*)\})?").unwrap();
    let mut paths = Vec::new();
    for found in pattern.captures_iter(code) {
        for end in found.get(2).map_or("", |list| list.as_str()).split(',') {
            let mut path = module.to_vec();
            for part in found[1].split("::").chain(end.trim().split("::")) {
                match part {
                    "crate" => path.clear(),
                    "super" => drop(path.pop()),
                    "" | "self" => {}
                    name => path.push(name.to_owned()),
                }
            }
            paths.extend((!path.is_empty()).then_some(path));
        }
    }
    paths
}

#[test]
fn a_module_uses_only_those_above_it() {
    let row = |name: &str| {
        let row = ORDER.iter().position(|row| row.contains(&name));
        row.unwrap_or_else(|| panic!("`{name}` has no place in the order"))
    };
    let mut seen = 0;
    for (module, file) in sources() {
        for used in paths_used(&module, &file).iter().filter(|used| used[0] != module[0]) {
            assert!(row(&used[0]) < row(&module[0]), "{} uses {}", file.display(), used[0]);
            seen += 1;
        }
    }
    assert!(seen > 500, "only {seen} imports were found");
}

#[test]
fn no_files_of_workspace_plan_workflow_or_report_import_each_other_in_a_circle() {
    let sources = sources();
    let is_module = |path: &[String]| sources.iter().any(|(module, _)| module == path);
    // An edge joins two children of one folder.
    let mut edges: BTreeMap<ModulePath, BTreeSet<ModulePath>> = BTreeMap::new();
    for (module, file) in &sources {
        for used in paths_used(module, file) {
            let shared = module.iter().zip(&used).take_while(|(a, b)| a == b).count();
            if let (Some(from), Some(to)) = (module.get(..=shared), used.get(..=shared))
                && matches!(module[0].as_str(), "workspace" | "plan" | "workflow" | "report")
                && is_module(to)
            {
                edges.entry(from.to_vec()).or_default().insert(to.to_vec());
            }
        }
    }
    assert!(edges.len() > 20, "only {} files were found", edges.len());
    while let Some(leaf) =
        edges.iter().find(|(_, to)| to.iter().all(|to| !edges.contains_key(to))).map(|(at, _)| at)
    {
        edges.remove(&leaf.clone());
    }
    assert!(edges.is_empty(), "a circle is among these: {edges:#?}");
}
