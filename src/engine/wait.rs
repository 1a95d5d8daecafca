//! `local-ci wait`: block until a ref's current head has its verdict. It only reads.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::checkout::Workdir;
use super::{LocalProject, select};
use crate::config::Config;
use crate::error::{self, Problem, ProblemKind};
use crate::git;
use crate::model::{Event, Listener};
use crate::store::journal::Entry;
use crate::store::results::Row;
use crate::store::{RepoStore, Store};
use crate::text;

/// The verdict comes from another process, maybe one that cron has yet to start.
const LOOK_EVERY: Duration = Duration::from_millis(200);
const ASK_ORIGIN_EVERY: Duration = Duration::from_secs(15);

type CurrentHead<'a> = Box<dyn Fn() -> Result<String> + 'a>;

pub struct Wait<'a> {
    pub config: &'a Config,
    pub repo: Option<&'a str>,
    pub reference: Option<&'a str>,
    pub timeout: Option<Duration>,
}

impl Wait<'_> {
    pub fn until_verdict(&self, listener: &dyn Listener) -> Result<(RepoStore, Row)> {
        let (store, started) = (Store::at(self.config.state()), Instant::now());
        let (records, current_head) = self.target(&store)?;
        let mut sha = current_head()?;
        if let Some(row) = verdict_on(&store, &records, &sha)? {
            return Ok((records, row));
        }
        let (mut announced, mut asked) = (String::new(), Instant::now());
        loop {
            let short = text::short_sha(&sha);
            if announced != sha {
                listener.hear(Event::Progress(&format!(
                    "{}: waiting for a verdict on {short}",
                    records.name
                )));
                announced.clone_from(&sha);
            }
            if let Some(timeout) = self.timeout.filter(|&timeout| started.elapsed() >= timeout) {
                let cause =
                    format!("timed out: {short} has no verdict after {}", text::duration(timeout));
                bail!(Problem::new(
                    ProblemKind::Busy,
                    cause,
                    "`local-ci status` shows whether polls are running"
                ));
            }
            std::thread::sleep(LOOK_EVERY);
            if let Some(row) = verdict_on(&store, &records, &sha)? {
                // A verdict counts only if its commit is still the head once we have it.
                sha = current_head()?;
                if sha == row.sha {
                    return Ok((records, row));
                }
            } else if asked.elapsed() > ASK_ORIGIN_EVERY {
                asked = Instant::now();
                match current_head() {
                    Ok(head) => sha = head,
                    Err(error) => listener.hear(Event::Warning(&error::explain(&error))),
                }
            }
        }
    }

    /// A configured repo's heads are origin's; with no repo named, a checkout's head is its HEAD.
    fn target(&self, store: &Store) -> Result<(RepoStore, CurrentHead<'_>)> {
        let here = LocalProject::find(self.config, store, &std::env::current_dir()?)?;
        let records = match (self.repo, &here.checkout) {
            (None, Some(_)) => here.project.records.clone(),
            _ => select::repo(self.config, self.repo)?,
        };
        let repo = self.config.find(&records.name);
        let checkout = here.checkout.filter(|_| here.project.records.name == records.name);
        let current_head: CurrentHead<'_> = match (repo, checkout) {
            (_, Some(checkout)) if self.repo.is_none() || repo.is_none() => {
                Box::new(move || Ok(checkout.subject_of(self.reference.unwrap_or("HEAD"))?.sha))
            }
            (Some(repo), _) => {
                let workdir = Workdir::of_repo(self.config, repo, records.clone());
                let name = self.reference.or_else(|| repo.first_branch());
                let records = records.clone();
                Box::new(move || head_on_origin(&workdir, &records, name))
            }
            (None, _) => bail!(Problem::refused(
                format!("{} is not in the config, so its heads are unknown", records.name),
                "run `local-ci wait` inside its checkout",
            )),
        };
        Ok((records, current_head))
    }
}

fn head_on_origin(workdir: &Workdir, records: &RepoStore, name: Option<&str>) -> Result<String> {
    if let Some(subject) = workdir.resolve_name(name)? {
        return Ok(subject.sha);
    }
    // The start of a sha is completed from what is known already, since a reader fetches nothing.
    let name = name.unwrap_or_default();
    let is_meant = |sha: &str| git::is_sha_prefix(name) && sha.starts_with(name);
    if let Some(row) = records.results().find(name, |row| is_meant(&row.sha))? {
        return Ok(row.sha);
    }
    let heads = workdir.remote().heads(false)?.branches;
    let whole = git::is_full_sha(name).then(|| name.to_lowercase());
    Ok(whole
        .or_else(|| heads.into_values().find(|sha| is_meant(sha)))
        .ok_or_else(|| Workdir::unknown_name(name))?)
}

/// `None` while a check of the commit is under way, even a rerun.
fn verdict_on(store: &Store, records: &RepoStore, sha: &str) -> Result<Option<Row>> {
    let is_open = |entry: &Entry| {
        entry.unsent.is_none() && entry.run.repo == records.name && entry.run.subject.sha == sha
    };
    if store.journal().entries()?.0.iter().any(is_open) {
        return Ok(None);
    }
    records.results().latest_of(sha)
}
