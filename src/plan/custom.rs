//! The steps for a manifest's `checks`.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use super::builder::Section;
use super::manifest::{self, CustomCheck, Manifest, UnknownKey};
use super::order;
use super::request::Options;
use crate::model::{Command, Kind, StepId};
use crate::text;

/// Room for any label that a person writes, but not for a whole script that has none.
const LABEL_BYTES: usize = 200;

pub fn plan(manifest: &Manifest, dir: &Path, options: Options, section: &mut Section<'_>) {
    for UnknownKey { name, meant } in manifest.unknown_keys() {
        let unknown = format!("unknown key `{name}`");
        match meant.map(|meant| format!("{unknown}; did you mean `{meant}`?")) {
            // What was meant may be a check, which would be left out in silence.
            Some(slip) if options.for_verdict => section.broken(manifest::FILE, slip),
            slip => section.note(manifest::FILE, slip.unwrap_or(unknown)),
        }
    }
    let says_nothing = !manifest.makes_a_plan()
        && manifest.workflows.is_none()
        && manifest.cache.is_none()
        && manifest.allow_edits.is_none();
    if says_nothing && section.is_empty() && manifest.is_written {
        section.skip(manifest::FILE, "it has no checks");
    }
    if let Err(cause) = add_checks(&manifest.checks, dir, options, section) {
        section.broken(manifest::FILE, cause);
    }
}

fn add_checks(
    checks: &[CustomCheck],
    dir: &Path,
    options: Options,
    section: &mut Section<'_>,
) -> Result<(), String> {
    let needs = resolve_needs(checks)?;
    let order = order::after_needs(&needs).map_err(|cycle| {
        let names: Vec<&str> = cycle.iter().map(|&index| checks[index].name()).collect();
        format!("`needs` goes in a circle: {}; take one of them out", names.join(" -> "))
    })?;
    let commands: Vec<Command> =
        checks.iter().map(|check| command_of(check, dir)).collect::<Result<_, _>>()?;
    // The steps that stand for each check. One that is left out passes on its own needs.
    let mut steps: Vec<Vec<StepId>> = vec![Vec::new(); checks.len()];
    for index in order {
        let check = &checks[index];
        let mut needed: Vec<StepId> =
            needs[index].iter().flat_map(|&need| &steps[need]).copied().collect();
        needed.sort();
        needed.dedup();
        if check.kind == Some(Kind::Fix) && options.no_fix {
            steps[index] = needed;
            continue;
        }
        let name = text::shorten(check.name(), LABEL_BYTES);
        let id = section.add(&name, check.kind, commands[index].clone().into());
        let step = section.step(id);
        step.needs = needed;
        step.timeout = check.timeout.map(|span| span.0);
        step.inputs = check.inputs.as_ref().map(|inputs| inputs.0.clone());
        steps[index] = vec![id];
    }
    Ok(())
}

fn command_of(check: &CustomCheck, base: &Path) -> Result<Command, String> {
    let dir = match &check.dir {
        None => base.to_owned(),
        Some(dir) => below(base, &dir.0).ok_or_else(|| {
            let name = check.name();
            format!("the `dir` of `{name}`, {}, is outside this folder; name one below it", dir.0)
        })?,
    };
    Ok(Command { env: check.env.0.clone(), ..Command::new(["bash", "-c", &check.run.0], dir) })
}

/// The folder need not be there yet, since an earlier step may make it.
fn below(base: &Path, dir: &str) -> Option<PathBuf> {
    let joined = base.join(dir);
    let path = joined.canonicalize().unwrap_or(joined);
    let climbs = path.components().any(|part| part == Component::ParentDir);
    (path.starts_with(base) && !climbs).then_some(path)
}

/// The indexes of the checks that each check needs.
fn resolve_needs(checks: &[CustomCheck]) -> Result<Vec<Vec<usize>>, String> {
    let mut named: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, check) in checks.iter().enumerate() {
        named.entry(check.name()).or_default().push(index);
    }
    let resolve = |check: &CustomCheck, need: &str| {
        let fault = match named.get(need.trim()).map(Vec::as_slice) {
            Some(&[index]) => return Ok(index),
            Some(_) => "several checks have that label; give each its own".to_owned(),
            None => match text::nearest(need, checks.iter().map(CustomCheck::name)) {
                Some(meant) => format!("no check has that label; did you mean `{meant}`?"),
                None => "no check in this file has that label".to_owned(),
            },
        };
        Err(format!("`{}` needs `{need}`, but {fault}", check.name()))
    };
    let of_check =
        |check: &CustomCheck| check.needs.iter().map(|need| resolve(check, need)).collect();
    checks.iter().map(of_check).collect()
}
