//! Reading a call to git: is it a push, and does it make a repository?

use std::path::Path;

use super::UNKNOWN;
use super::options::Arguments;
use super::scope::{Created, Scope};
use crate::gate::BYPASS;
use crate::gate::push::{self, Push, Source};

// The options that take a value.
const GIT: &str =
    "-C -c --git-dir --work-tree --namespace --super-prefix --config-env --attr-source";
const PUSH: &str = "-o --push-option --repo --receive-pack --exec --recurse-submodules";
const CLONE: &str = "-b --branch -o --origin -c --config -j --jobs -u --upload-pack --depth \
                     --filter --reference --reference-if-able --template --separate-git-dir \
                     --shallow-since --shallow-exclude --revision";
const INIT: &str = "-b --initial-branch --template --separate-git-dir --object-format --ref-format";
const WORKTREE: &str = "-b -B --reason";

/// The push that `git ARGS` makes, unless it is bypassed or can have no marker.
pub fn call(args: &[&str], mut scope: Scope, created: &mut Created) -> Option<Push> {
    let git = Arguments::leading(args, GIT);
    let (&command, args) =
        git.operands.split_first().filter(|_| !git.has("-h --help -v --version"))?;
    for dir in git.values("-C").filter(|dir| !dir.contains(UNKNOWN)) {
        scope.dir = scope.physical(dir);
    }
    if command != "push" {
        created.add_repository(&scope.physical(new_repository(command, args)?));
        return None;
    }
    let named = git.values("--git-dir").last().or(scope.exported("GIT_DIR"));
    let named = named.filter(|dir| !dir.contains(UNKNOWN)).map(Path::new);
    let is_new = named.is_none() && created.is_in_repository(&scope.dir);
    if is_new || scope.exported(BYPASS) == Some("1") {
        return None;
    }
    let args = Arguments::mixed(args, PUSH);
    if args.has("-n --dry-run -d --delete -h --help") {
        return None;
    }
    let remote = args.operands.first().filter(|remote| !remote.contains(UNKNOWN));
    Some(Push {
        git_dir: push::git_dir(&scope.dir, named)?,
        remote: remote.map(|&remote| remote.to_owned()),
        sources: sources(&args),
    })
}

fn sources(args: &Arguments<'_>) -> Vec<Source> {
    let sweeps =
        [("--all --branches", "refs/heads/*"), ("--tags", "refs/tags/*"), ("--mirror", "refs/*")];
    let swept = sweeps.into_iter().filter(|(options, _)| args.has(options));
    let mut sources: Vec<_> = swept.map(|(_, refs)| Source::Matching(refs.to_owned())).collect();
    if sources.is_empty() && args.operands.len() < 2 {
        return vec![Source::named("HEAD")];
    }
    let mut refspecs = args.operands.iter().skip(1);
    while let Some(&refspec) = refspecs.next() {
        let tag = (refspec == "tag").then(|| refspecs.next()).flatten();
        let refspec = tag.map_or(refspec.to_owned(), |tag| format!("refs/tags/{tag}"));
        sources.extend(Source::of_refspec(&refspec).map(|source| match source {
            Source::Revision { name, .. } | Source::Matching(name) if name.contains(UNKNOWN) => {
                Source::named("HEAD")
            }
            known => known,
        }));
    }
    sources
}

/// The folder in which `git COMMAND ARGS` makes a repository, if it makes one.
fn new_repository<'a>(command: &str, args: &[&'a str]) -> Option<&'a str> {
    match (command, args) {
        ("init", _) => Some(Arguments::mixed(args, INIT).operands.first().unwrap_or(&".")),
        ("worktree", ["add", args @ ..]) => {
            Arguments::mixed(args, WORKTREE).operands.first().copied()
        }
        ("clone", _) => clone_folder(args),
        _ => None,
    }
}

/// Where `git clone ARGS` or `gh repo clone ARGS` puts the clone.
pub fn clone_folder<'a>(args: &[&'a str]) -> Option<&'a str> {
    match Arguments::mixed(args, CLONE).operands[..] {
        [url] => url
            .trim_end_matches('/')
            .trim_end_matches(".git")
            .trim_end_matches('/')
            .rsplit(['/', ':'])
            .next(),
        [_, folder, ..] => Some(folder),
        [] => None,
    }
}
