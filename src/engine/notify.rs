//! Telling the config's `notify` command of each change, once.
//!
//! A notice is saved before its change is marked as told, and is removed after the command has taken it.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::{Engine, history};
use crate::error;
use crate::model::{Notice, Occasion, Outcome, Retry, Run, State, Trigger};
use crate::store::RepoStore;
use crate::store::notices::{Condition, Matter, UnsentNotice};
use crate::store::results::Row;
use crate::sys::{Cmd, interrupt, test_hooks};
use crate::text;

const LASTING: Duration = Duration::from_mins(30);
const GIVE_UP_AFTER: Duration = Duration::from_hours(7 * 24);

impl Engine<'_> {
    /// `run` has just given its commit the first of `rows`.
    pub(super) fn notice_verdict(
        &self,
        records: &RepoStore,
        run: &Run,
        rows: &[Row],
    ) -> Result<()> {
        let is_bad = !run.status().is_green();
        for branch in branches_judged_by(records, run, rows) {
            let matter = Matter::Branch(&branch);
            let known = records.condition(matter).map(|condition| condition.is_bad);
            if known == Some(is_bad) {
                continue;
            }
            if known.map_or_else(|| was_red_before(records, &branch, run), Ok)? != is_bad {
                self.make_notice(Notice::of_run(run, &branch, self.link_to(run)))?;
            }
            records
                .note_condition(matter, Condition { is_bad, since: run.ended(), is_told: true })?;
        }
        Ok(())
    }

    /// The run's journal entry is still open, so the notice cannot have been sent before.
    pub(super) fn notice_deploy(&self, run: &Run) -> Result<()> {
        self.make_notice(Notice::of_run(run, &run.subject.reference, self.link_to(run)))
    }

    /// Call it once a poll has tried to list heads and to send what waits.
    pub(super) fn notice_lasting_problems(&self) -> Result<()> {
        if self.config.notify.is_none() {
            return Ok(());
        }
        let (entries, _) = self.store.journal().entries()?;
        for repo in &self.config.repos {
            let records = self.store.repo(repo.name());
            let fault = records.health().problems.into_iter().chain(records.refusal()).next();
            self.notice_if_lasting(&records, Matter::Polling, "could not be polled", fault)?;
            let own = entries.iter().filter(|entry| self.posts && entry.run.repo == records.name);
            let unsent = own.filter_map(|entry| entry.unsent.as_ref()).find(|it| !it.awaits_push);
            let cause = unsent.map(|unsent| unsent.cause.clone());
            self.notice_if_lasting(&records, Matter::Posting, "statuses could not be sent", cause)?;
        }
        Ok(())
    }

    /// A failure holds back only later notices on the same matter, and only until another poll.
    pub(super) fn send_notices(&self) -> Result<()> {
        let Some(command) = &self.config.notify else { return Ok(()) };
        let waiting = || {
            let mut all = self.store.unsent_notices();
            all.retain(|it| {
                self.config.find(&it.notice.repo).is_some() && !self.is_being_settled(&it.notice)
            });
            all
        };
        if self.has_notify_failed.get() || waiting().is_empty() {
            return Ok(());
        }
        let Some(_turn) = self.store.take_turn_to_notify()? else { return Ok(()) };
        let mut held_back = HashSet::new();
        while let Some(UnsentNotice { notice, .. }) =
            waiting().into_iter().find(|it| !held_back.contains(&it.notice.matter()))
        {
            let Err(error) = self.notify_command(&command.0, &notice).run() else {
                self.store.drop_notice(&notice)?;
                continue;
            };
            if interrupt::pending().is_some() {
                break;
            }
            let cause = format!("{} (on \"{}\")", error::explain(&error), notice.message);
            held_back.insert(notice.matter());
            self.has_notify_failed.set(true);
            if notice.time.elapsed().is_ok_and(|age| age > GIVE_UP_AFTER) {
                self.warn(&format!("{cause}; dropped after seven days"));
                self.store.drop_notice(&notice)?;
            } else {
                self.warn(&format!("{cause}; a later poll tries again"));
                self.store.save_notice(&UnsentNotice { notice, cause: Some(cause) })?;
            }
        }
        Ok(())
    }

    /// Until a run's entry is closed, recovery may make its notice again.
    fn is_being_settled(&self, notice: &Notice) -> bool {
        notice
            .run
            .as_ref()
            .is_some_and(|run| self.store.journal().is_run_open(&notice.repo, run.id))
    }

    fn notify_command(&self, command: &str, notice: &Notice) -> Cmd {
        Cmd::new("sh")
            .args(["-c", command])
            .named("notify")
            .dir(self.config.file.parent().unwrap_or(Path::new("/")))
            .envs([("LOCAL_CI_EVENT", notice.event.word()), ("LOCAL_CI_MESSAGE", &notice.message)])
            .input([serde_json::json!(notice).to_string()], b'\n')
            .timeout(self.config.network_timeout())
    }

    fn notice_if_lasting(
        &self,
        records: &RepoStore,
        matter: Matter<'_>,
        what: &str,
        cause: Option<String>,
    ) -> Result<()> {
        let (now, is_bad) = (SystemTime::now(), cause.is_some());
        let known = records.condition(matter).filter(|known| known.is_bad);
        let lasting = test_hooks::duration("LOCAL_CI_PROBLEM_AFTER", LASTING);
        match known.zip(cause).map(|(known, cause)| (known, now.duration_since(known.since), cause))
        {
            Some((known, Ok(age), cause)) if !known.is_told && age >= lasting => {
                let words = format!(
                    "{what} for {}: {}",
                    text::duration(lasting),
                    text::shorten(&cause, 500)
                );
                self.make_notice(Some(Notice::of_problem(
                    &records.name,
                    &words,
                    known.since + lasting,
                )))?;
                records.note_condition(matter, Condition { is_told: true, ..known })
            }
            Some((_, Ok(_), _)) => Ok(()),
            // It has just begun or ended, or the clock was set back.
            _ if is_bad || known.is_some() => {
                records.note_condition(matter, Condition { is_bad, since: now, is_told: false })
            }
            _ => Ok(()),
        }
    }

    fn make_notice(&self, notice: Option<Notice>) -> Result<()> {
        match notice.filter(|_| self.config.notify.is_some()) {
            Some(notice) => self.store.save_notice(&UnsentNotice { notice, cause: None }),
            None => Ok(()),
        }
    }
}

/// The named branches on which `run` has the last word. It has none if a person stopped it, or if it
/// ended in an error that is about to be tried again.
fn branches_judged_by(records: &RepoStore, run: &Run, rows: &[Row]) -> BTreeSet<String> {
    let own =
        (run.subject.trigger() == Some(Trigger::NamedBranch)).then_some(&run.subject.reference);
    let (health, sha) = (records.health(), &rows[0].sha);
    let is_judged = |branch: &&String| {
        let own = records.answering(&Occasion::NamedBranch((*branch).clone()), rows);
        own.first() == rows.first()
            && matches!(history::next_try(records, &own), Retry::Never | Retry::OnceInstalled)
    };
    let was_cancelled = run.steps.iter().any(|step| step.outcome == Some(Outcome::Cancelled));
    own.into_iter()
        .chain(health.named_at(sha))
        .filter(|_| !was_cancelled)
        .filter(is_judged)
        .cloned()
        .collect()
}

/// For a branch on which nothing has been noted yet.
fn was_red_before(records: &RepoStore, branch: &str, run: &Run) -> Result<bool> {
    let is_earlier =
        |row: &Row| row.reference == branch && row.run != Some(run.id) && row.state != State::Error;
    Ok(records.results().find(branch, is_earlier)?.is_some_and(|row| row.state == State::Failure))
}
