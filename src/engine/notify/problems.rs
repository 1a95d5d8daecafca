//! Noticing that a problem has lasted.

use std::time::{Duration, SystemTime};

use anyhow::Result;

use crate::engine::Engine;
use crate::model::Notice;
use crate::store::RepoStore;
use crate::store::notices::{Outage, Work};
use crate::sys::test_hooks;
use crate::text;

const LASTING: Duration = Duration::from_mins(30);

impl Engine<'_> {
    /// Call it once a poll has tried to send what waits. `faults` has each repo that it tried to list, with
    /// what went wrong there.
    pub(in crate::engine) fn notice_lasting_problems<'a>(
        &self,
        faults: impl Iterator<Item = (&'a str, Option<&'a String>)>,
    ) -> Result<()> {
        if self.config.notify.is_none() {
            return Ok(());
        }
        let (entries, _) = self.store.journal().entries()?;
        for (repo, fault) in faults {
            let records = self.store.repo(repo);
            self.notice_if_lasting(
                &records,
                Work::Polling,
                fault.cloned().or_else(|| records.refusal()),
            )?;
            let own = entries.iter().filter(|entry| self.posts && entry.run.repo == repo);
            let unsent = own.filter_map(|entry| entry.unsent.as_ref()).find(|it| !it.awaits_push);
            self.notice_if_lasting(&records, Work::Posting, unsent.map(|it| it.cause.clone()))?;
        }
        Ok(())
    }

    fn notice_if_lasting(
        &self,
        records: &RepoStore,
        work: Work,
        cause: Option<String>,
    ) -> Result<()> {
        let Some(cause) = cause else { return records.note_outage(work, None) };
        // One that is yet to begin is from before the clock was set back.
        let Some(outage) = records.outage(work).filter(|it| it.since.elapsed().is_ok()) else {
            return records
                .note_outage(work, Some(Outage { since: SystemTime::now(), is_told: false }));
        };
        let lasting = test_hooks::duration("LOCAL_CI_PROBLEM_AFTER", LASTING);
        if outage.is_told || outage.since + lasting > SystemTime::now() {
            return Ok(());
        }
        let what = match work {
            Work::Polling => "could not be polled",
            Work::Posting => "statuses could not be sent",
        };
        let words =
            format!("{what} for {}: {}", text::duration(lasting), text::shorten(&cause, 500));
        self.make_notice(
            Some(Notice::of_problem(&records.name, &words)),
            format!("{what} {:?}", outage.since),
        )?;
        records.note_outage(work, Some(Outage { is_told: true, ..outage }))
    }
}
