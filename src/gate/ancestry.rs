//! How the commits of a push stand to the commit that passed, in few calls to git.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};

use super::push::{Push, PushRemote, Source};
use crate::git::Git;
use crate::model::Sha;

/// How many revisions go on one command line.
const BATCH: usize = 1000;

/// A pushed commit that is not the one that passed, an ancestor, or of the same tree.
pub struct Stray {
    pub name: String,
    pub sha: Sha,
    pub kinship: Kinship,
    is_swept: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kinship {
    Descendant,
    Unrelated,
}

#[derive(Clone)]
struct Commit {
    sha: String,
    tree: String,
}

/// A ref or revision that the push sends.
struct Tip {
    name: String,
    revision: String,
    /// Picked by a pattern, so it exists, though it may name no commit.
    is_swept: bool,
}

/// The first pushed commit that a PASS at `passed` does not cover. `None` stands for
/// the time before the first commit, from which all commits descend.
pub fn first_stray(
    push: &Push,
    passed: Option<&Sha>,
    covers_descendants: bool,
) -> Result<Option<Stray>> {
    let git = Git::within(&push.git_dir).env("GIT_DIR", &push.git_dir);
    let tips = tips(&git, &push.sources)?;
    let heads = ["HEAD"].into_iter().chain(push.checkouts.iter().map(String::as_str));
    let revisions = [passed.map_or("", Sha::as_str)]
        .into_iter()
        .chain(heads)
        .chain(tips.iter().map(|tip| &*tip.revision));
    let mut commits = resolve(&git, revisions)?.into_iter();
    let base = commits.next().flatten();
    let head = commits.by_ref().take(1 + push.checkouts.len()).flatten().last();

    let differing = tips.iter().zip(commits).filter_map(|(tip, commit)| {
        let commit = commit.filter(|_| !matches!(&*tip.revision, "HEAD" | "@"));
        let commit = commit.or_else(|| head.clone().filter(|_| !tip.is_swept))?;
        base.as_ref().is_none_or(|base| base.tree != commit.tree).then_some((tip, commit.sha))
    });
    let differing: Vec<_> = differing.collect();
    let shas = || differing.iter().map(|(_, sha)| sha.as_str());
    let kinships = if let Some(base) = &base {
        kinships(&git, &base.sha, shas())?
    } else {
        let kinship = if passed.is_none() { Kinship::Descendant } else { Kinship::Unrelated };
        shas().map(|sha| (sha.to_owned(), kinship)).collect()
    };

    let strays = differing.into_iter().filter_map(|(tip, sha)| {
        let kinship = *kinships.get(&sha)?;
        let is_covered = covers_descendants && kinship == Kinship::Descendant;
        (!is_covered).then_some(Stray {
            name: tip.name.clone(),
            sha: sha.parse().ok()?,
            kinship,
            is_swept: tip.is_swept,
        })
    });
    first_new(&git, &push.remote, strays.collect())
}

/// Passes over tags and swept refs whose commits the remote's branches hold already. A branch that
/// is pushed by name counts even then, since that may land an unchecked commit on another branch.
fn first_new(git: &Git, remote: &PushRemote, strays: Vec<Stray>) -> Result<Option<Stray>> {
    let remote = match remote {
        PushRemote::Named(name) if !name.is_empty() => name.clone(),
        PushRemote::Default if !strays.is_empty() => default_remote(git)?,
        _ => return Ok(strays.into_iter().next()),
    };
    let published = format!("--remotes={remote}/*");
    let new = rev_list(git, &["--not", &published], strays.iter().map(|stray| stray.sha.as_str()))?;
    let new: HashSet<&str> = new.lines().collect();
    let is_tag = |name: &str| {
        let tag = format!("refs/tags/{}", name.trim_start_matches("refs/tags/"));
        git.cmd(["show-ref", "--verify", "--quiet", &tag]).run().is_ok()
    };
    Ok(strays
        .into_iter()
        .find(|stray| new.contains(stray.sha.as_str()) || !(stray.is_swept || is_tag(&stray.name))))
}

fn default_remote(git: &Git) -> Result<String> {
    let format = "--format=%(HEAD)%(push:remotename)";
    let branches = git.cmd(["for-each-ref", format, "refs/heads"]).text()?;
    let named = branches.lines().find_map(|line| line.strip_prefix('*'));
    Ok(named.filter(|name| !name.is_empty()).unwrap_or("origin").to_owned())
}

fn tips(git: &Git, sources: &[Source]) -> Result<Vec<Tip>> {
    let (mut tips, mut patterns, mut exceptions) = (Vec::new(), Vec::new(), Vec::new());
    for source in sources {
        match source {
            Source::Revision { name, revision } => {
                tips.push(Tip { name: name.clone(), revision: revision.clone(), is_swept: false });
            }
            Source::Matching(pattern) => patterns.push(pattern),
            Source::Except(pattern) => exceptions.push(pattern),
        }
    }
    if !patterns.is_empty() {
        let fits = |patterns: &[&String], name: &str| {
            patterns.iter().any(|pattern| match pattern.split_once('*') {
                Some((start, end)) => name.strip_prefix(start).is_some_and(|r| r.ends_with(end)),
                None => name == *pattern,
            })
        };
        let refs = git.cmd(["for-each-ref", "--format=%(objectname) %(refname)"]).text()?;
        let refs = refs.lines().filter_map(|line| line.split_once(' '));
        let swept = refs.filter(|(_, name)| fits(&patterns, name) && !fits(&exceptions, name));
        tips.extend(swept.map(|(id, name)| Tip {
            name: name.to_owned(),
            revision: id.to_owned(),
            is_swept: true,
        }));
    }
    Ok(tips)
}

/// The commit that each revision names, in order. Each that names none costs another call.
fn resolve<'a>(git: &Git, revisions: impl Iterator<Item = &'a str>) -> Result<Vec<Option<Commit>>> {
    let is_single = |revision: &str| !revision.starts_with(['-', '^']) && !revision.contains("..");
    let revisions: Vec<&str> =
        revisions.map(|name| if is_single(name) { name } else { "" }).collect();
    let mut commits = Vec::new();
    while commits.len() < revisions.len() {
        let batch = &revisions[commits.len()..revisions.len().min(commits.len() + BATCH)];
        let questions = batch
            .iter()
            .flat_map(|name| [format!("{name}^{{commit}}"), format!("{name}^{{tree}}")]);
        // git answers until it meets a name that it does not know. The first line shows that it ran.
        let output = git.cmd(["rev-parse", "--is-bare-repository"]).args(questions).output()?;
        ensure!(!output.stdout.is_empty(), "`git rev-parse` failed: {}", output.stderr);
        let answers = String::from_utf8_lossy(&output.stdout);
        let is_id = |line: &&str| line.bytes().all(|byte| byte.is_ascii_hexdigit());
        let ids: Vec<&str> = answers.lines().skip(1).take_while(is_id).collect();
        let known = ids.as_chunks().0;
        commits.extend(
            known.iter().map(|&[sha, tree]| Some(Commit { sha: sha.into(), tree: tree.into() })),
        );
        if known.len() < batch.len() {
            commits.push(None);
        }
    }
    Ok(commits)
}

/// The kinship to `base` of each commit that `tips` reach and `base` does not.
fn kinships<'a>(
    git: &Git,
    base: &str,
    tips: impl Iterator<Item = &'a str>,
) -> Result<HashMap<String, Kinship>> {
    let parents_first = ["--parents", "--topo-order", "--reverse", "--not", base];
    let mut kinships = HashMap::new();
    for line in rev_list(git, &parents_first, tips)?.lines() {
        let (sha, parents) = line.split_once(' ').unwrap_or((line, ""));
        let descends = parents
            .split(' ')
            .any(|parent| parent == base || kinships.get(parent) == Some(&Kinship::Descendant));
        kinships.insert(
            sha.to_owned(),
            if descends { Kinship::Descendant } else { Kinship::Unrelated },
        );
    }
    Ok(kinships)
}

fn rev_list<'a>(git: &Git, args: &[&str], tips: impl Iterator<Item = &'a str>) -> Result<String> {
    let mut lines = Vec::new();
    for batch in tips.collect::<Vec<_>>().chunks(BATCH) {
        lines.extend(git.cmd(["rev-list"]).args(batch).args(args).arg("--").bytes()?);
    }
    Ok(String::from_utf8(lines)?)
}
