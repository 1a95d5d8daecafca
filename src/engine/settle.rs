//! The last four writes of a commit run. Recovery after a crash makes them through the same code.

use std::path::Path;

use anyhow::{Context, Result};
use fs_err as fs;

use super::{Engine, Project, checkout, history};
use crate::error::ProblemKind;
use crate::model::{Destination, Event, Outcome, Retry, Run, Status, Verdict};
use crate::store::RepoStore;
use crate::store::journal::{Entry, Journal, Unreadable};
use crate::store::results::Row;
use crate::sys::files::Durability;
use crate::sys::lock::MachineLock;
use crate::sys::processes::ProcessSet;
use crate::sys::{ProcessRole, Token, interrupt, test_hooks};
use crate::{error, exec, text};

impl Engine<'_> {
    /// Settles every run whose process died. Says whether the journal is now in order.
    pub(super) fn recover(&self, _machine: &MachineLock) -> Result<bool> {
        let (mut entries, unreadable) = self.store.journal().entries()?;
        let mut is_in_order = unreadable.is_empty();
        for Unreadable { path, error } in unreadable {
            self.warn(&error::explain(&error));
            if !ProblemKind::NewerFormat.explains(&error) {
                fs::copy(&path, path.with_extension("damaged"))?;
                match self.entry_from_records(&path) {
                    Some(entry) => {
                        self.store.journal().save(&entry)?;
                        entries.push(entry);
                    }
                    None => fs::remove_file(&path)?,
                }
            }
        }
        for mut entry in entries.into_iter().filter(|entry| entry.unsent.is_none()) {
            let what =
                format!("{}: could not settle {}", entry.run.repo, entry.run.subject.short());
            is_in_order &= self.or_warn(&what, self.recover_run(&mut entry)).is_some();
        }
        Ok(is_in_order)
    }

    /// What a damaged entry must have held, from the run that its name points to.
    fn entry_from_records(&self, path: &Path) -> Option<Entry> {
        let (name, id) = Journal::run_named_by(path)?;
        let (records, repo) = (self.store.repo(name), self.config.find(name));
        let run = records.run(id).load().ok()??;
        let slug = repo.map(|repo| repo.slug.clone()).or_else(|| records.identity()?.parse().ok());
        let token = fs::read(records.run(id).token_file())
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok());
        let destination = self.destination(&Project { records, repo, slug }, &run);
        Some(Entry { run, token: token.or_else(|| Token::new().ok())?, destination, unsent: None })
    }

    fn recover_run(&self, entry: &mut Entry) -> Result<()> {
        let _clean_up = interrupt::clean_up();
        let records = self.store.repo(&entry.run.repo);
        let folder = records.run(entry.run.id);
        self.store.keep_reserve();
        ProcessSet::marked(&entry.token, ProcessRole::Helpers).stop();
        let run = match folder.load_finished() {
            Err(error) if ProblemKind::NewerFormat.explains(&error) => return Err(error),
            Ok(Some(run)) => run,
            _ => {
                self.progress(&format!(
                    "{}: the check of {} was cut off",
                    records.name,
                    entry.run.subject.short()
                ));
                ProcessSet::marked(&entry.token, ProcessRole::Steps).stop();
                self.or_warn("could not repair the workdir", checkout::repair(&records));
                // After a power cut the journal may know more than the progress file.
                let progress = folder.load_progress().ok().flatten();
                let progress = progress.filter(|run| run.steps.len() >= entry.run.steps.len());
                let mut run = progress.unwrap_or_else(|| entry.run.clone());
                run.halt("local-ci", &Outcome::Interrupted);
                run
            }
        };
        self.settle(entry, run, false)?;
        folder.tidy();
        Ok(())
    }

    /// Records the run, posts its verdict and closes its entry. Each part can be done twice.
    pub(super) fn settle(&self, entry: &mut Entry, mut run: Run, is_live: bool) -> Result<Run> {
        let records = self.store.repo(&run.repo);
        let source = match self.record(&records, &mut run) {
            Ok(source) => source,
            Err(error) => {
                // The entry stays open for a later try. Until then, pending would block merges.
                if is_live {
                    run.halt("local-ci", &exec::machine_fault(&error));
                    run.verdict = Some(Verdict::of(&run));
                    self.post_pending(entry, |destination| destination.verdicts(&run));
                }
                return Err(error.context("could not record the verdict"));
            }
        };
        test_hooks::crash_point("row");
        self.listener.hear(Event::Recorded(&run));
        let statuses =
            entry.destination.as_ref().map_or_else(Vec::new, |destination| match &source {
                VerdictSource::Own => destination.verdicts(&run),
                VerdictSource::Earlier(row) => {
                    self.earlier_statuses(destination, &records, row, &run)
                }
                VerdictSource::Later => Vec::new(),
            });
        if let VerdictSource::Earlier(row) = &source {
            self.progress(&format!(
                "{}: {} keeps its earlier verdict, {}",
                run.repo,
                run.subject.short(),
                row.state
            ));
        }
        if matches!(source, VerdictSource::Own)
            && entry.destination.is_none()
            && !run.status().is_green()
        {
            self.store.open_outbox()?.withdraw_green(&run)?;
        }
        self.post_verdict(entry, statuses)?;
        Ok(run)
    }

    fn record(&self, records: &RepoStore, run: &mut Run) -> Result<VerdictSource> {
        let (folder, sha) = (records.run(run.id), run.subject.sha.clone());
        if run.verdict.is_none() {
            let save = |run: &mut Run| {
                run.verdict = Some(Verdict::of(run));
                folder.save(run, Durability::Synced)
            };
            fs::create_dir_all(folder.path())?;
            if let Err(error) = folder.write_whole_log(run).and_then(|()| save(run)) {
                self.store.release_reserve();
                let _ = fs::remove_file(folder.whole_log(&sha));
                run.halt("local-ci", &exec::machine_fault(&error));
                save(run)?;
                self.or_warn("could not write the log", folder.write_summary_log(run));
            }
        }
        test_hooks::crash_point("record");

        let rows = records.results().attempts_of(&sha)?;
        let source = VerdictSource::of(run, records, &rows);
        let shown = match &source {
            VerdictSource::Own => Some(run.id),
            VerdictSource::Earlier(row) => row.run(),
            VerdictSource::Later => None,
        };
        if let Some(id) = shown {
            self.or_warn(
                "could not link the log",
                records.point_commit_log(&sha, &records.run(id)),
            );
        }
        if matches!(source, VerdictSource::Own) && rows.first().and_then(Row::run) != Some(run.id) {
            let row = Row {
                time: run.ended(),
                state: run.verdict.as_ref().context("a recorded run has a verdict")?.state,
                duration: run.duration,
                reference: run.subject.reference.clone(),
                log: folder.whole_log(&sha),
                sha,
            };
            records.results().append(&row).or_else(|_| {
                self.store.release_reserve();
                records.results().append(&row)
            })?;
        }
        Ok(source)
    }

    /// The earlier verdict again, and an end to any step status that only the rerun had.
    fn earlier_statuses(
        &self,
        to: &Destination,
        records: &RepoStore,
        row: &Row,
        rerun: &Run,
    ) -> Vec<Status> {
        let earlier = records.run_of(row).ok().flatten();
        let target_url = self.config.site_of(&rerun.repo).zip(earlier.as_ref());
        let target_url = target_url.map(|(site, run)| site.url.join(&Run::page(&run.repo, run.id)));
        let earlier = earlier.unwrap_or_else(|| {
            let summary = format!("{} in {}", row.state, text::duration(row.duration));
            let verdict = Verdict { state: row.state, retry: Retry::Never, summary };
            Run { steps: Vec::new(), verdict: Some(verdict), ..rerun.clone() }
        });
        let mut statuses = Destination { target_url, ..to.clone() }.verdicts(&earlier);
        let mut own = to.verdicts(rerun);
        own.retain(|status| !statuses.iter().any(|earlier| earlier.shares_context_with(status)));
        statuses.extend(own);
        statuses
    }
}

/// Whose verdict the commit has once a run is recorded.
enum VerdictSource {
    Own,
    /// A rerun that was cut short has learnt nothing, so this final verdict stands.
    Earlier(Row),
    /// The run is being recovered late, and a newer one has spoken.
    Later,
}

impl VerdictSource {
    fn of(run: &Run, records: &RepoStore, rows: &[Row]) -> Self {
        let Some(latest) = rows.first() else { return Self::Own };
        // A verdict that was never to be posted cannot finish a pending status.
        let may_stand = || {
            history::next_try(records, rows) == Retry::Never
                && (!run.posts
                    || records.run_of(latest).ok().flatten().is_none_or(|earlier| earlier.posts))
        };
        match latest.run() {
            Some(id) if id == run.id => Self::Own,
            Some(id) if id > run.id => Self::Later,
            _ if run.was_cut_short() && may_stand() => Self::Earlier(latest.clone()),
            _ => Self::Own,
        }
    }
}
