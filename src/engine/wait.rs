//! `local-ci wait`: block until a ref's current head has its verdict. It only reads.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::{LocalProject, select};
use crate::config::{Config, Repo};
use crate::error::{self, Problem, ProblemKind};
use crate::model::{Event, Listener, Occasion, Run, Sha, State, Subject};
use crate::store::journal::Entry;
use crate::store::results::Row;
use crate::store::{RepoStore, Store};
use crate::text;
use crate::workspace::{self, CommitSource};

/// The verdict comes from another process, maybe one that cron has yet to start.
const LOOK_EVERY: Duration = Duration::from_millis(200);
const ASK_ORIGIN_EVERY: Duration = Duration::from_secs(15);
const ASK_AFTER_FAULT: Duration = Duration::from_secs(2);

type CurrentHead<'a> = Box<dyn Fn() -> Result<Subject> + 'a>;

pub struct Wait<'a> {
    pub config: &'a Config,
    pub repo: Option<&'a str>,
    pub reference: Option<&'a str>,
    pub timeout: Option<Duration>,
}

pub struct Answer {
    pub verdict: Row,
    /// For the green head of a branch that is deployed.
    pub deploy: Option<Run>,
}

/// The commit that is waited for, as of the last time that origin was asked.
struct Awaited {
    head: Subject,
    /// Origin's head of the branch, if that is deployed. A checkout's HEAD may be another.
    deployed_head: Option<Sha>,
}

/// What there is not yet.
enum Lacking {
    Verdict,
    Deploy,
}

impl Wait<'_> {
    pub fn until_verdict(&self, listener: &dyn Listener) -> Result<(RepoStore, Answer)> {
        let (store, started) = (Store::at(self.config.state()), Instant::now());
        let (records, current_head) = self.target(&store)?;
        let ask = || self.awaited(&records, current_head()?);
        let (mut awaited, mut asked, mut is_fresh) = (ask()?, Instant::now(), true);
        let warn = |error: &anyhow::Error| listener.hear(Event::Warning(&error::explain(error)));
        let ask_again = || ask().inspect_err(warn).ok();
        let mut announced = String::new();
        loop {
            let lacking = match self.answer_on(&store, &records, &awaited)? {
                Ok(answer) if is_fresh => {
                    if let Some(note) = awaited.why_not_deployed(&answer) {
                        listener.hear(Event::Progress(&format!("{}: {note}", records.name)));
                    }
                    return Ok((records, answer));
                }
                // An answer counts only if its commit is still the head once we have it.
                Ok(_) if let Some(now) = ask_again() => {
                    (awaited, is_fresh) = (now, true);
                    continue;
                }
                Ok(_) => {
                    std::thread::sleep(ASK_AFTER_FAULT);
                    "confirmed verdict"
                }
                Err(Lacking::Verdict) => "verdict",
                Err(Lacking::Deploy) => "deploy",
            };
            let short = awaited.head.short();
            let news = format!("{}: waiting for a {lacking} on {short}", records.name);
            if announced != news {
                listener.hear(Event::Progress(&news));
                announced = news;
            }
            if let Some(timeout) = self.timeout.filter(|&timeout| started.elapsed() >= timeout) {
                bail!(Problem::new(
                    ProblemKind::Busy,
                    format!(
                        "timed out: {short} has no {lacking} after {}",
                        text::duration(timeout)
                    ),
                    "`local-ci status` shows whether polls are running"
                ));
            }
            std::thread::sleep(LOOK_EVERY);
            is_fresh = false;
            if asked.elapsed() > ASK_ORIGIN_EVERY {
                asked = Instant::now();
                awaited = ask_again().unwrap_or(awaited);
            }
        }
    }

    fn awaited(&self, records: &RepoStore, head: Subject) -> Result<Awaited> {
        let repo = self.config.find(&records.name).filter(|_| head.pull_request().is_none());
        let Some(repo) = repo.filter(|repo| repo.deploy.is_some()) else {
            return Ok(Awaited { head, deployed_head: None });
        };
        let refs = CommitSource::of_repo(self.config, repo, records.clone()).list(true)?;
        let (branch, default) = (&*head.reference, refs.default_branch());
        let is_deployed = repo.deploys(branch, default)
            && repo.watched(default, &refs.branch_names()).0.contains(&branch);
        Ok(Awaited { deployed_head: refs.branch(branch).filter(|_| is_deployed).cloned(), head })
    }

    fn answer_on(
        &self,
        store: &Store,
        records: &RepoStore,
        awaited: &Awaited,
    ) -> Result<Result<Answer, Lacking>> {
        let Awaited { head, deployed_head } = awaited;
        let (branch, entries) = (&head.reference, store.journal().entries()?.0);
        let is_of_branch = |run: &Run| run.subject.reference == *branch;
        let is_deploying =
            entries.iter().any(|it| it.is_open_deploy_of(&records.name) && is_of_branch(&it.run));
        let Some(verdict) = self.verdict_on(&entries, records, head)? else {
            return Ok(Err(Lacking::Verdict));
        };
        let is_this = |run: &Run| {
            run.subject.is_deploy()
                && is_of_branch(run)
                && run.subject.commit() == head.commit()
                && !run.was_superseded()
        };
        let deploy = match deployed_head.as_ref().filter(|_| verdict.state == State::Success) {
            None => None,
            Some(_) if is_deploying => return Ok(Err(Lacking::Deploy)),
            Some(sha) if *sha == verdict.sha => match records.known_deploys().tried(branch, sha) {
                Some(id) => records.run(id).load()?,
                None => return Ok(Err(Lacking::Deploy)),
            },
            Some(_) => {
                records.runs().find_map(|folder| folder.load_finished().ok()?.filter(is_this))
            }
        };
        Ok(Ok(Answer { verdict, deploy }))
    }

    /// `None` while a check of the commit is under way, even a rerun, or still to come for this head.
    fn verdict_on(
        &self,
        entries: &[Entry],
        records: &RepoStore,
        head: &Subject,
    ) -> Result<Option<Row>> {
        let sha = head.commit().context("HEAD is no commit")?;
        if entries
            .iter()
            .any(|entry| entry.is_open_on(&records.name, sha) && !entry.run.subject.is_deploy())
        {
            return Ok(None);
        }
        // What a checkout's branch is, is known only by what the last poll saw.
        let health = records.health();
        let is_named =
            self.config.find(&records.name).is_some_and(|repo| repo.polls_as_named(head))
                || health.named.contains(&head.reference);
        let occasion = match health.as_pull_request(head) {
            _ if is_named => Occasion::NamedBranch(head.reference.clone()),
            Some(pull) => Occasion::of(&pull),
            None if head.pull_request().is_some() => Occasion::of(head),
            None => Occasion::Other,
        };
        let is_own = |row: &Row| row.sha == *sha && records.answers(row, &occasion);
        let own = records.results().find(sha.as_str(), is_own)?;
        // A head that was once superseded is checked again.
        let is_outdated = |row: &Row| {
            !head.is_bare_commit() && records.record_of(row).is_some_and(|run| run.was_superseded())
        };
        own.filter(|row| !is_outdated(row)).map_or(Ok(None), |_| records.verdict_of(sha))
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
                Box::new(move || checkout.subject_of(self.reference.unwrap_or("HEAD")))
            }
            (Some(repo), _) => {
                let source = CommitSource::of_repo(self.config, repo, records.clone());
                let name = self.reference.or_else(|| repo.first_branch());
                let records = records.clone();
                Box::new(move || head_on_origin(source.clone(), repo, &records, name))
            }
            (None, _) => bail!(Problem::refused(
                format!("{} is not in the config, so its heads are unknown", records.name),
                "run `local-ci wait` inside its checkout",
            )),
        };
        Ok((records, current_head))
    }
}

impl Awaited {
    fn why_not_deployed(&self, Answer { verdict, deploy }: &Answer) -> Option<String> {
        let other =
            self.deployed_head.as_ref().filter(|&it| *it != verdict.sha && deploy.is_none())?;
        let (own, branch) = (verdict.sha.short(), &self.head.reference);
        Some(format!(
            "{own} is not deployed, since the head of origin's {branch} is {}",
            other.short()
        ))
    }
}

fn head_on_origin(
    mut source: CommitSource,
    repo: &Repo,
    records: &RepoStore,
    name: Option<&str>,
) -> Result<Subject> {
    // The start of a sha is completed from what is known already, since a reader fetches nothing.
    let words = name.unwrap_or_default();
    if let Ok(whole) = words.parse() {
        return Ok(Subject::of_sha(&whole));
    }
    if let Some(head) = source.resolve_ref(repo, name)? {
        return Ok(head);
    }
    if let Some(row) = records.results().find(words, |row| row.sha.is_abbreviated_by(words))? {
        return Ok(Subject::of_sha(&row.sha));
    }
    let heads = source.list(false)?;
    let meant = heads.branches().map(|(_, sha)| sha).find(|sha| sha.is_abbreviated_by(words));
    Ok(Subject::of_sha(meant.ok_or_else(|| workspace::unknown_name(words))?))
}
