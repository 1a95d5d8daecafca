//! What a poll needs from its environment. Nothing here posts or changes anything.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use bytesize::ByteSize;

use super::{Finding, workflows};
use crate::config::{Config, PrCheck, Repo, Secret};
use crate::engine::{Project, missing_requirements};
use crate::error::Problem;
use crate::git::merge;
use crate::github::{GitHub, Rejection, Trouble};
use crate::model::Outcome;
use crate::setup::{authors, programs};
use crate::store::caches::WorkspaceId;
use crate::store::{RepoStore, Store};
use crate::sys::{Cmd, files, parallel};
use crate::text;
use crate::workspace::CommitSource;

/// The first with `git fetch --no-write-fetch-head` and `--end-of-options` everywhere we use it.
const OLDEST_GIT: [u32; 2] = [2, 31];

pub fn examine_needs(config: &Config) -> Vec<Finding> {
    let (git, gh) =
        (git_version(config), version_of("gh", "install it: https://cli.github.com", config));
    let tools = (git.is_ok(), gh.is_ok());
    let mut findings =
        vec![Finding::of("config", repos(config)), Finding::of("git", git), Finding::of("gh", gh)];
    findings.extend(
        parallel::map(&config.repos, |repo| examine_repo(config, repo, tools))
            .into_iter()
            .flatten(),
    );
    findings.push(disk(config));
    findings
}

fn examine_repo(config: &Config, repo: &Repo, (has_git, has_gh): (bool, bool)) -> Vec<Finding> {
    let store = Store::at(config.state());
    let project = Project::configured(&store, repo);
    let source = CommitSource::of_repo(config, repo, project.records.clone());
    let finding = |what: &str, seen| Finding::of(format!("{}: {what}", repo.name()), seen);
    let mut findings = Vec::new();
    findings.extend(has_gh.then(|| finding("GitHub", access(config, repo))));
    if let Some(problem) = authors::passed_over(config, repo) {
        findings.push(finding("pull requests", Err(problem.into())).softened());
    }
    if has_git {
        findings.push(finding("workdir", readiness(&source, &project.records)));
        findings.push(finding("origin", branches(config, repo, &source)));
    }
    for missing in missing_requirements(repo) {
        if let Outcome::RequirementMissing { tool, install } = missing {
            findings.push(finding(&tool, Err(not_on_path(&tool, &install, config).into())));
        }
    }
    findings.extend(repo.secrets.iter().map(|(name, secret)| finding(name, secrecy(secret))));
    let preview = project.preview(config, &source.path(WorkspaceId::FIRST)).unwrap_or_default();
    findings.extend(workflows::examine(repo, &preview));
    for program in programs::of_repo(repo, preview.plan.steps()) {
        let found = finding(&program, location(&program, repo, config));
        findings.extend(
            (!findings.iter().any(|known| known.subject == found.subject)).then_some(found),
        );
    }
    findings
}

fn secrecy(secret: &Secret) -> Result<String> {
    secret.read()?;
    let (file, mode) = (&secret.file, fs_err::metadata(&secret.file)?.mode() & 0o777);
    ensure!(
        mode.trailing_zeros() >= 6,
        Problem::failed(
            format!("{} has mode {mode:o}, so it is open to other users", file.display()),
            format!("chmod 600 {}", text::quoted_path(file)),
        )
    );
    Ok(format!("in {}", file.display()))
}

fn repos(config: &Config) -> Result<String> {
    config.require_file()?;
    ensure!(
        !config.repos.is_empty(),
        Problem::failed("it lists no repo", "local-ci add OWNER/REPO")
    );
    Ok(format!("{} in {}", text::count(config.repos.len(), "repo"), config.file.display()))
}

fn version_of(program: &str, install: &str, config: &Config) -> Result<String> {
    if crate::sys::paths::find_program(program, Path::new("/")).is_none() {
        bail!(not_on_path(program, install, config));
    }
    let version = Cmd::new(program).arg("--version").timeout(config.network_timeout()).text()?;
    Ok(version.lines().next().unwrap_or_default().to_owned())
}

fn git_version(config: &Config) -> Result<String> {
    let version = version_of("git", "install it with your package manager", config)?;
    let numbers: Vec<u32> =
        version.split([' ', '.']).filter_map(|part| part.parse().ok()).collect();
    let merges = config.repos.iter().any(|repo| repo.prs && repo.pr_check != PrCheck::Head);
    let oldest @ [major, minor] = if merges { merge::OLDEST_GIT } else { OLDEST_GIT };
    ensure!(
        numbers[..] >= oldest[..],
        Problem::failed(
            format!("{version} is too old"),
            format!("upgrade git to {major}.{minor} or later")
        )
    );
    Ok(version)
}

/// Asked of a shell, since a check's first word may be one of its own.
fn location(program: &str, repo: &Repo, config: &Config) -> Result<String> {
    let ask = Cmd::new("/bin/sh").args(["-c", r#"command -v "$0""#, program]).envs(&repo.env.0);
    Ok(ask.answer()?.ok_or_else(|| not_on_path(program, "install it", config))?)
}

fn not_on_path(program: &str, install: &str, config: &Config) -> Problem {
    let record = match config.repos.first() {
        Some(repo) => {
            format!("; where it is on PATH, `local-ci add {}` records its folder", repo.slug)
        }
        None => String::new(),
    };
    Problem::failed(format!("{program} is not on PATH"), format!("{install}{record}"))
}

fn access(config: &Config, repo: &Repo) -> Result<String> {
    let slug = &repo.slug;
    let sign_in = format!("gh auth login --hostname {} --insecure-storage", slug.host);
    let found = GitHub::new(config.network_timeout()).repository(slug).map_err(
        |Rejection { trouble, cause }| match trouble {
            Trouble::SignedOut => {
                Problem::failed("gh is not signed in, or cannot open its keyring here", &sign_in)
            }
            Trouble::Refused | Trouble::NotFound => Problem::failed(
                format!("gh's account cannot see {slug}"),
                format!("fix `slug`, or change account: {sign_in}"),
            ),
            _ => Problem::failed(
                cause,
                format!(
                    "try again later with `gh api --hostname {} repos/{}`",
                    slug.host,
                    slug.path()
                ),
            ),
        },
    )?;
    ensure!(
        !found.archived,
        Problem::failed(format!("{slug} is archived"), format!("gh repo unarchive {slug}"))
    );
    if found.permissions.is_some_and(|permissions| !permissions.push) {
        bail!(Problem::failed(
            format!("gh's account has no write access to {slug}"),
            format!("ask for it, or change account: {sign_in}")
        ));
    }
    let renamed = found.full_name.filter(|name| !name.eq_ignore_ascii_case(&slug.path()));
    Ok(format!(
        "signed in, with write access to {slug}{}",
        renamed.map(|name| format!(" (now named {name})")).unwrap_or_default()
    ))
}

fn readiness(source: &CommitSource, records: &RepoStore) -> Result<String> {
    // During a run, and until the next one after a crash, its changes are ours.
    if records.restore_point()?.is_none() {
        source.inspect()?;
    }
    Ok(source.path(WorkspaceId::FIRST).display().to_string())
}

fn branches(config: &Config, repo: &Repo, source: &CommitSource) -> Result<String> {
    let heads = source.origin().refs().map_err(|error| {
        let fix = format!(
            "use a key that needs no agent, or set \"remote\": \"{}\" in {} and run `gh auth login`",
            repo.slug.https_remote(),
            config.file.display()
        );
        Problem::failed(format!("{error:#}"), fix)
    })?;
    let (branches, mut faults) = repo.watched(heads.default_branch(), &heads.branch_names());
    let tags: Vec<&str> = heads.tags().map(|(name, _)| name).collect();
    for glob in repo.branches.iter().flat_map(|all| all.globs_for_tags(&branches, &tags)) {
        faults.push(Problem::failed(
            format!("`{glob}` in `branches` matches only tags, and tags are not polled"),
            format!("take it out, and check a tag with `local-ci run {} TAG`", repo.name()),
        ));
    }
    match faults.pop() {
        Some(fault) => Err(fault.into()),
        None if branches.is_empty() => Ok("reached; no branch is watched".to_owned()),
        None => Ok(format!("has {}", text::some_of(&branches))),
    }
}

fn disk(config: &Config) -> Finding {
    const LOW: u64 = 1 << 30;
    const TOO_LOW: u64 = 100 << 20;
    let nearest = config.state().ancestors().find(|dir| dir.exists()).unwrap_or(Path::new("/"));
    let free = files::free_space(nearest).unwrap_or(0);
    let seen = format!("{} free for {}", ByteSize(free), config.state().display());
    if free >= LOW {
        return Finding::of("disk", Ok(seen));
    }
    let low = Finding::of(
        "disk",
        Err(Problem::failed(format!("only {seen}"), "lower `keep`, then run `local-ci prune`")
            .into()),
    );
    if free >= TOO_LOW { low.softened() } else { low }
}
