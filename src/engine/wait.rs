//! `local-ci wait`: block until a ref's current head has its verdict. It only reads.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::{LocalProject, select};
use crate::config::{Config, Repo};
use crate::error::{self, Problem, ProblemKind};
use crate::model::{Event, Listener, Occasion, Run, State, Subject, Trigger};
use crate::store::results::Row;
use crate::store::{RepoStore, Store};
use crate::text;
use crate::workspace::{self, CommitSource};

/// The verdict comes from another process, maybe one that cron has yet to start.
const LOOK_EVERY: Duration = Duration::from_millis(200);
const ASK_ORIGIN_EVERY: Duration = Duration::from_secs(15);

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

impl Wait<'_> {
    pub fn until_verdict(&self, listener: &dyn Listener) -> Result<(RepoStore, Answer)> {
        let (store, started) = (Store::at(self.config.state()), Instant::now());
        let (records, current_head) = self.target(&store)?;
        let mut head = current_head()?;
        let is_deployed = self.is_deployed(&records, &head)?;
        if let Some(answer) = self.answer_on(&store, &records, &head, is_deployed)? {
            return Ok((records, answer));
        }
        let awaited = if is_deployed { "verdict and deploy" } else { "verdict" };
        let (mut announced, mut asked) = (None, Instant::now());
        loop {
            let short = head.short();
            if announced.as_ref() != Some(&short) {
                listener.hear(Event::Progress(&format!(
                    "{}: waiting for a {awaited} on {short}",
                    records.name
                )));
                announced = Some(short.clone());
            }
            if let Some(timeout) = self.timeout.filter(|&timeout| started.elapsed() >= timeout) {
                let cause = format!(
                    "timed out: {short} has no {awaited} after {}",
                    text::duration(timeout)
                );
                bail!(Problem::new(
                    ProblemKind::Busy,
                    cause,
                    "`local-ci status` shows whether polls are running"
                ));
            }
            std::thread::sleep(LOOK_EVERY);
            if let Some(answer) = self.answer_on(&store, &records, &head, is_deployed)? {
                // A verdict counts only if its commit is still the head once we have it.
                head = current_head()?;
                if head.commit() == Some(&answer.verdict.sha) {
                    return Ok((records, answer));
                }
            } else if asked.elapsed() > ASK_ORIGIN_EVERY {
                asked = Instant::now();
                match current_head() {
                    Ok(now) => head = now,
                    Err(error) => listener.hear(Event::Warning(&error::explain(&error))),
                }
            }
        }
    }

    fn is_deployed(&self, records: &RepoStore, head: &Subject) -> Result<bool> {
        let repo = self.config.find(&records.name).filter(|_| head.pull_request().is_none());
        let Some(repo) = repo.filter(|repo| repo.deploy.is_some()) else { return Ok(false) };
        let refs = CommitSource::of_repo(self.config, repo, records.clone()).list(true)?;
        let (watched, _) = repo.watched(refs.default_branch(), &refs.branch_names());
        Ok(repo.deploys(&head.reference, refs.default_branch())
            && watched.contains(&&*head.reference))
    }

    fn answer_on(
        &self,
        store: &Store,
        records: &RepoStore,
        head: &Subject,
        is_deployed: bool,
    ) -> Result<Option<Answer>> {
        let Some(verdict) = self.verdict_on(store, records, head)? else { return Ok(None) };
        if !is_deployed || verdict.state != State::Success {
            return Ok(Some(Answer { verdict, deploy: None }));
        }
        let deploy = match records.known_deploys().tried(&head.reference, &verdict.sha) {
            Some(id) => records.run(id).load()?,
            // A checkout's HEAD stays where it is when origin moves on, and then has had its turn.
            None if head.trigger() == Some(Trigger::ByHand)
                && has_moved_on(store, records, head, &verdict) =>
            {
                let mut runs = records.runs().filter_map(|folder| folder.load_finished().ok()?);
                runs.find(|run| run.subject.is_deploy() && run.subject.commit() == head.commit())
            }
            None => return Ok(None),
        };
        Ok(Some(Answer { verdict, deploy }))
    }

    /// `None` while a check of the commit is under way, even a rerun, or still to come for this head.
    fn verdict_on(
        &self,
        store: &Store,
        records: &RepoStore,
        head: &Subject,
    ) -> Result<Option<Row>> {
        let sha = head.commit().context("HEAD is no commit")?;
        if store.journal().has_open_entry(&records.name, sha)? {
            return Ok(None);
        }
        // What a checkout's branch is, is known only by what the last poll saw.
        let health = records.health();
        let is_named =
            self.config.find(&records.name).is_some_and(|repo| repo.polls_as_named(head))
                || health.named.contains(&head.reference);
        let occasion = match health.pull_request_of(head) {
            _ if is_named => Occasion::NamedBranch(head.reference.clone()),
            Some(pull) => Occasion::of(pull),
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

/// Whether a poll has seen another head of the branch since this one got its verdict.
fn has_moved_on(store: &Store, records: &RepoStore, head: &Subject, verdict: &Row) -> bool {
    let ended = records.record_of(verdict).map_or(verdict.time, |run| run.ended());
    store.last_poll().time() > Some(ended)
        && records.health().watched.get(&head.reference) != head.commit()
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
