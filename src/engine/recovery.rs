//! Finishing the runs of processes that died.

use std::path::Path;

use anyhow::Result;
use fs_err as fs;

use super::{Engine, Project};
use crate::error;
use crate::error::ProblemKind;
use crate::model::Outcome;
use crate::store::journal::{Entry, Journal, Unreadable};
use crate::sys::processes::ProcessSet;
use crate::sys::{ProcessRole, Token, interrupt};
use crate::workflow;
use crate::workspace::workdir;

impl Engine<'_> {
    /// Settles every run whose process died, and no other. Says whether the journal is now in order.
    pub(super) fn recover(&self) -> Result<bool> {
        workflow::remove_abandoned(&self.store);
        let journal = self.store.journal();
        let (entries, unreadable) = journal.entries()?;
        if unreadable.is_empty() && !entries.iter().any(|entry| self.store.is_cut_off(entry)) {
            return Ok(true);
        }
        let _turn = journal.take_turn_to_recover()?;
        let (mut entries, unreadable) = journal.entries()?;
        let mut is_in_order = unreadable.is_empty();
        for Unreadable { path, error } in unreadable {
            self.warn(&error::explain(&error));
            if !ProblemKind::NewerFormat.explains(&error) {
                fs::copy(&path, path.with_extension("damaged"))?;
                match self.entry_from_records(&path) {
                    Some(entry) => {
                        journal.save(&entry)?;
                        entries.push(entry);
                    }
                    None => fs::remove_file(&path)?,
                }
            }
        }
        for mut entry in entries.into_iter().filter(|entry| self.store.is_cut_off(entry)) {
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
        let run = records.run(id).load().ok()?.filter(|run| run.subject.commit().is_some())?;
        let slug = repo.map(|repo| repo.slug.clone()).or_else(|| records.identity()?.parse().ok());
        let token = fs::read(records.run(id).token_file())
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok());
        let destination = self.destination(&Project { records, repo, slug }, Some(&run));
        Some(Entry::new(run, token.or_else(|| Token::new().ok())?, destination))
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
                    "{}: {} was cut off",
                    records.name,
                    entry.run.subject.work()
                ));
                ProcessSet::marked(&entry.token, ProcessRole::Steps).stop();
                self.or_warn("could not repair the workdir", workdir::repair(&records));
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
}
