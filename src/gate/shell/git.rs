//! Reading a call to git: is it a push, does it make a repository, and does it move HEAD?

use std::path::Path;

use super::UNKNOWN;
use super::options::Arguments;
use super::scope::{Created, ShellScope};
use crate::gate::BYPASS;
use crate::gate::push::{self, Push, PushRemote, Source};

// The options that take a value.
const GIT: &str =
    "-C -c --git-dir --work-tree --namespace --super-prefix --config-env --attr-source";
const PUSH: &str = "-o --push-option --repo --receive-pack --exec --recurse-submodules";
const CLONE: &str = "-b --branch -o --origin -c --config -j --jobs -u --upload-pack --depth \
                     --filter --reference --reference-if-able --template --separate-git-dir \
                     --shallow-since --shallow-exclude --revision";
const INIT: &str = "-b --initial-branch --template --separate-git-dir --object-format --ref-format";
const CHECKOUT: &str = "-b -B -c -C --create --force-create --orphan";
const SUBTREE: &str = "-P --prefix -b --branch -m --message --annotate --onto";
const WORKTREE: &str = "-b -B --reason";

/// The push that `git ARGS` makes, unless it is bypassed or can have no marker.
pub fn call(args: &[&str], mut scope: ShellScope, created: &mut Created) -> Option<Push> {
    let git = Arguments::leading(args, GIT);
    let (&command, args) =
        git.operands.split_first().filter(|_| !git.has("-h --help -v --version"))?;
    for dir in git.values("-C") {
        scope.enter(dir);
    }
    let named = git.values("--git-dir").last().or(scope.exported("GIT_DIR"));
    let named = named.filter(|dir| !dir.contains(UNKNOWN)).map(Path::new);
    let is_new = named.is_none() && scope.is_in_new_repository(created);
    let git_dir = || push::git_dir(&scope.dir, named).filter(|_| !is_new);
    let (remote, sources) = match command {
        "push" => plain_push(args)?,
        "subtree" => subtree_push(args)?,
        "checkout" | "switch" => {
            check_out(args, created.checkouts.entry(git_dir()?).or_default());
            return None;
        }
        _ => {
            created.add_repository(&scope.place_for(new_repository(command, args)?));
            return None;
        }
    };
    let git_dir = git_dir().filter(|_| scope.exported(BYPASS) != Some("1"))?;
    let checkouts = created.checkouts.get(&git_dir).cloned().unwrap_or_default();
    Some(Push { git_dir, remote, checkouts, sources })
}

fn plain_push(args: &[&str]) -> Option<(PushRemote, Vec<Source>)> {
    let args = Arguments::mixed(args, PUSH);
    let name = args.operands.first().copied().or(args.values("--repo").last());
    let sends = !args.has("-n --dry-run -d --delete -h --help");
    sends.then(|| (name.map_or(PushRemote::Default, remote), sources(&args)))
}

/// What it sends is cut from HEAD, or from the left side of its refspec.
fn subtree_push(args: &[&str]) -> Option<(PushRemote, Vec<Source>)> {
    let args = Arguments::mixed(args, SUBTREE);
    let ["push", name, refspec] = args.operands[..] else { return None };
    let source = refspec.trim_start_matches('+').split_once(':').map_or("HEAD", |(left, _)| left);
    Some((remote(name), vec![Source::named(source)]))
}

fn remote(name: &str) -> PushRemote {
    if name.contains(UNKNOWN) { PushRemote::Unknown } else { PushRemote::Named(name.to_owned()) }
}

/// Adds where `git checkout ARGS` or `git switch ARGS` takes HEAD. A lone file's name gets in too,
/// but names no commit.
fn check_out(args: &[&str], checkouts: &mut Vec<String>) {
    let names_files = args.iter().rev().skip(1).any(|&arg| arg == "--");
    let args = Arguments::mixed(args, CHECKOUT);
    let back = |steps| checkouts.iter().rev().nth(steps).map_or("HEAD", String::as_str);
    let target = match args.operands[..] {
        _ if names_files || args.has("-p --patch -h --help") => return,
        [] if args.has(CHECKOUT) => back(0),
        ["-"] if checkouts.is_empty() => "@{-1}",
        ["-"] => back(1),
        ["HEAD" | "@"] => back(0),
        [target] => target,
        _ => return,
    };
    checkouts.push(target.to_owned());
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
