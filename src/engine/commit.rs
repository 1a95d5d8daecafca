//! Checking one commit, from the journal entry to the verdict.

use anyhow::Result;

use super::checkout::{self, Baseline, Workdir};
use super::project::FOR_VERDICT;
use super::recorder::Recorder;
use super::reuse::{ReuseMode, TreeReuse};
use super::{Engine, Project, missing_requirements};
use crate::error;
use crate::exec::{self, Launcher};
use crate::model::{Destination, Event, Fault, Outcome, Policy, Run, StepRecord, Subject};
use crate::store::journal::Entry;
use crate::sys::interrupt::{self, CancelLine};
use crate::sys::lock::MachineLock;
use crate::sys::{Token, test_hooks};

/// Why a run ended outside its steps, and the label of the stage in which it did.
type StageFailure = (&'static str, Outcome);

struct Attempt<'a> {
    engine: &'a Engine<'a>,
    project: &'a Project<'a>,
    workdir: Workdir,
    entry: Entry,
    recorder: Recorder<'a>,
    reuse: ReuseMode,
    tree: Option<TreeReuse>,
}

impl Engine<'_> {
    /// An error means that the workdir was refused, or that no record could be written.
    pub(super) fn check_commit(
        &self,
        _machine: &MachineLock,
        project: &Project<'_>,
        workdir: &Workdir,
        subject: Subject,
        reuse: ReuseMode,
    ) -> Result<Run> {
        let records = &project.records;
        match checkout::repair(records) {
            // A workdir that is no longer in use need not hold up the one that is.
            Err(error)
                if records
                    .restore_point()?
                    .is_some_and(|lease| lease.workdir != workdir.path()) =>
            {
                self.warn(&error::explain(&error));
            }
            repaired => repaired?,
        }
        let baseline = workdir.inspect()?;
        let run = Run {
            attempt: records.results().attempts_of(&subject.sha)?.len() + 1,
            posts: self.posts && project.slug.is_some(),
            single_command: project.check().is_some(),
            ..Run::new(0, &records.name, subject, Policy::Commit)
        };
        let has_room = self.store.keep_reserve();
        let _deferral = interrupt::defer();
        let recorder = Recorder::open(self, records, run)?;
        let cancel_line = CancelLine::open(&recorder.folder().cancel_line())?;
        let destination = self.destination(project, recorder.run());
        let entry =
            Entry { run: recorder.run().clone(), token: Token::new()?, destination, unsent: None };
        fs_err::write(recorder.folder().token_file(), serde_json::to_vec(&entry.token)?)?;
        self.store.journal().save(&entry)?;
        test_hooks::crash_point("journal");
        self.listener.hear(Event::Opened(recorder.run()));
        self.post_pending(&entry, |destination| vec![destination.pending()]);
        test_hooks::crash_point("pending");

        let workdir = workdir.marked(&entry.token);
        let mut attempt =
            Attempt { engine: self, project, workdir, entry, recorder, reuse, tree: None };
        let halt = if has_room {
            attempt.work(baseline).err()
        } else {
            Some(("local-ci", exec::disk_full(self.store.root())))
        };
        drop(cancel_line);
        attempt.finish(halt)
    }

    pub(super) fn destination(&self, project: &Project<'_>, run: &Run) -> Option<Destination> {
        let page = Run::page(&run.repo, run.id);
        Some(Destination {
            slug: project.slug.clone().filter(|_| run.posts)?,
            context: project
                .repo
                .map_or(&*self.config.context.0, |repo| self.config.context_of(repo))
                .to_owned(),
            step_statuses: project.repo.is_some_and(|repo| repo.step_statuses),
            target_url: self.config.site_of(&run.repo).map(|site| site.url.join(&page)),
        })
    }
}

impl Attempt<'_> {
    fn work(&mut self, baseline: Baseline) -> Result<(), StageFailure> {
        let missing = self.project.repo.map(missing_requirements).unwrap_or_default();
        if !missing.is_empty() {
            self.recorder.run_mut().steps =
                missing.into_iter().map(|tool| StepRecord::ended("requires", tool)).collect();
            return Ok(());
        }
        let sha = self.recorder.run().subject.sha.clone();
        let commit = self.workdir.fetch(&sha).map_err(|error| self.checkout_failed(&error))?;
        self.recorder.run_mut().subject.title = commit.title;

        let launcher = Launcher::new(
            &self.engine.store,
            self.recorder.run(),
            self.project.repo,
            self.entry.token.clone(),
        );
        self.tree = TreeReuse::new(self.project, self.reuse, &commit.tree, &launcher);
        if let Some(steps) = self.tree.as_ref().and_then(|tree| tree.recall(self.recorder.folder()))
        {
            self.recorder.run_mut().steps = steps;
            return Ok(());
        }
        self.workdir
            .check_out(&sha, baseline, self.recorder.folder())
            .map_err(|error| self.checkout_failed(&error))?;
        self.run_steps(&launcher).map_err(|error| {
            ("local-ci", interrupt::pending().unwrap_or_else(|| exec::machine_fault(&error)))
        })
    }

    fn checkout_failed(&self, error: &anyhow::Error) -> StageFailure {
        let outcome = match (interrupt::pending(), exec::machine_fault(error)) {
            (Some(outcome), _) | (_, outcome @ Outcome::Fault { fault: Fault::DiskFull, .. }) => {
                outcome
            }
            _ => {
                let discarded = self.workdir.discard_if_corrupt(error, self.recorder.folder());
                self.engine.or_warn("could not examine the clone", discarded);
                Outcome::Fault { fault: Fault::Checkout, cause: error::explain(error) }
            }
        };
        ("checkout", outcome)
    }

    fn run_steps(&mut self, launcher: &Launcher) -> Result<()> {
        let root = fs_err::canonicalize(self.workdir.path())?;
        let steps =
            self.project.plan(&root, FOR_VERDICT, Some(&|command| launcher.cmd(command)))?;
        self.recorder.plan(&steps)?;
        if self.entry.destination.as_ref().is_some_and(|destination| destination.step_statuses) {
            // Recovery must know of each pending status before GitHub does.
            self.entry.run = self.recorder.run().clone();
            self.engine.store.journal().save(&self.entry)?;
            self.engine.post_pending(&self.entry, |destination| {
                destination.pending_steps(&self.entry.run)
            });
        }
        self.recorder.forbid_edits(self.workdir.clone());
        self.recorder.execute(&steps, launcher, self.project.limits(), self.reuse)
    }

    fn finish(mut self, halt: Option<StageFailure>) -> Result<Run> {
        let _clean_up = interrupt::clean_up();
        self.recorder.stop_the_clock();
        if let Some((label, outcome)) = halt {
            self.recorder.run_mut().halt(label, &outcome);
        }
        test_hooks::crash_point("ran");
        let restored = checkout::restore(&self.project.records);
        let had_changed =
            self.engine.or_warn("could not restore the workdir", restored).unwrap_or(true);
        let run = self.engine.settle(&mut self.entry, self.recorder.run().clone(), true)?;
        if let Some(tree) = &self.tree {
            self.engine
                .or_warn("could not note the result for reuse", tree.note(&run, had_changed));
        }
        Ok(run)
    }
}
