//! `make check` and `make test`, for a folder in which nothing else would run.

use super::driver::Driver;
use super::scanned_dir::{ScannedDir, text_of};
use super::tool;
use crate::model::Action;

pub const DRIVER: Driver = Driver {
    name: "make",
    recognises: |scanned, section| {
        !scanned.has_custom_checks && !section.folder_is_checked() && !targets(scanned).is_empty()
    },
    plan: |scanned, section| {
        for target in targets(scanned) {
            // make would take a `test` folder for the finished target, and pass without a run.
            let phony =
                scanned.path.join(target).exists().then(|| format!("--eval=.PHONY: {target}"));
            let make = tool::command("make", scanned.path, "`apt install make`, or Xcode's tools");
            // A target may build as well as test, so it has no kind and runs alone.
            section.add(target, None, Action::Run(make.args(phony).args([target])));
        }
        Ok(())
    },
};

const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];

fn targets(scanned: &ScannedDir<'_>) -> Vec<&'static str> {
    let name = scanned.first_of(MAKEFILES);
    name.map(|name| wanted_targets(&text_of(&scanned.path.join(name)))).unwrap_or_default()
}

/// Leaves out a target that the other brings along, and one that would start local-ci again.
fn wanted_targets(makefile: &str) -> Vec<&'static str> {
    let makefile = makefile.replace("\r\n", "\n").replace("\\\n", " ");
    let usable = |target| rule(&makefile, target).filter(|rule| !rule.starts_us);
    match (usable("check"), usable("test")) {
        (Some(check), Some(_)) if check.prerequisites.contains(&"test") => vec!["check"],
        (Some(_), Some(test)) if !test.prerequisites.contains(&"check") => vec!["check", "test"],
        (_, Some(_)) => vec!["test"],
        (Some(_), None) => vec!["check"],
        (None, None) => Vec::new(),
    }
}

#[derive(Default)]
struct Rule<'a> {
    prerequisites: Vec<&'a str>,
    starts_us: bool,
}

fn rule<'a>(makefile: &'a str, target: &str) -> Option<Rule<'a>> {
    let (mut found, mut is_inside) = (None::<Rule<'a>>, false);
    for line in makefile.lines() {
        if line.starts_with('\t') {
            if let Some(rule) = found.as_mut().filter(|_| is_inside) {
                rule.starts_us |= line.contains("local-ci check") || line.contains("local-ci run");
            }
        } else if let Some((names, rest)) = line.split('#').next()?.split_once(':') {
            let prerequisites = rest.split(';').next()?;
            is_inside = !names.contains('=')
                && !prerequisites.contains('=')
                && names.split_whitespace().any(|name| name == target);
            if is_inside {
                found
                    .get_or_insert_default()
                    .prerequisites
                    .extend(prerequisites.split_whitespace());
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rules_count_and_each_target_runs_once() {
        let cases: [(&str, &[&str]); 8] = [
            ("test:\r\n\ttrue\r\n", &["test"]),
            ("all check: ; X=1 true\n", &["check"]),
            ("check:\n\ta\ntest:\n\tb\n", &["check", "test"]),
            ("check: lint \\\n  test\ntest:\n\tb\n", &["check"]),
            ("check:\n\ta\ntest: check\n", &["test"]),
            ("check:\n\tlocal-ci check\ntest:\n\tb\n", &["test"]),
            (".PHONY: test\ntest := 1\n# check:\nunit-test:\n\techo test: x\n", &[]),
            ("X = test: a\ncheck: V=1\n", &[]),
        ];
        for (makefile, wanted) in cases {
            assert_eq!(wanted_targets(makefile), wanted, "{makefile}");
        }
    }
}
