//! The end of every run: its record, its verdict, and what later runs may take from it.

use anyhow::Result;

use super::{Attempt, Checked, Stopped};
use crate::engine::target::TargetFiles;
use crate::exec;
use crate::model::{Event, Outcome, Policy, Verdict};
use crate::sys::files::Durability;
use crate::sys::{interrupt, test_hooks};

impl Attempt<'_> {
    pub(super) fn finish(mut self, halt: Option<(&str, Outcome)>) -> Result<Checked> {
        let _clean_up = interrupt::clean_up();
        let (engine, mut run) = (self.engine, self.recorder.close(halt));
        engine.or_warn(
            "could not search the artifacts for secrets",
            self.recorder.search_artifacts(),
        );
        test_hooks::crash_point("ran");
        if let TargetFiles::OfCommit(source) = &self.target.files {
            engine.or_warn("could not restore the workdir", source.release());
        }
        if let Some(entry) = &mut self.entry {
            run = engine.settle(entry, run, true)?;
        } else {
            run.verdict = (run.policy == Policy::Commit).then(|| Verdict::of(&run));
            engine.or_warn(
                "could not record the run",
                self.recorder.folder().save(&run, Durability::Cached),
            );
            engine.listener.hear(Event::Recorded(&run));
        }
        if let Some(tree) = &self.tree_reuse {
            engine.or_warn(
                "could not note the result for reuse",
                tree.note(&run, self.has_unreviewed_caches),
            );
        }
        engine.or_warn("could not write the marker", self.target.markers.write(&run));
        Ok(Checked { run, fixes: self.fixes.take() })
    }

    pub(super) fn stage_and_outcome(&self, stopped: Stopped) -> (&'static str, Outcome) {
        let root = self.engine.store.root();
        let (stage, outcome) = match stopped {
            Stopped::InCheckout(error) => {
                ("checkout", exec::checkout_fault(&error, &[root, &self.top()]))
            }
            Stopped::ByError(error) => ("local-ci", exec::machine_fault(&error)),
            Stopped::ByFullDisk => ("local-ci", exec::disk_full(root)),
            Stopped::BeforeCheckout(outcome) => ("checkout", outcome),
            Stopped::BetweenJobs(outcome) => ("local-ci", outcome),
        };
        (stage, interrupt::pending().unwrap_or(outcome))
    }
}
