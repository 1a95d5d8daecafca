//! What a run leaves for the push gate in each of the user's checkouts that it has a word on.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::git::Checkout;
use crate::model::{Grade, Outcome, Plan, Run, StepId, StepRecord};
use crate::store::marker::Marker;

#[derive(Default)]
pub(super) struct Markers {
    /// By their top folders, each as it was before anything ran.
    checkouts: HashMap<PathBuf, Checkout>,
    /// The folders of the user's that were asked for; none if the steps run in a workspace.
    scanned: Vec<PathBuf>,
    /// The top folder of the checkout that each step speaks for, where they differ.
    homes: Vec<Option<PathBuf>>,
    is_narrowed: bool,
}

impl Markers {
    /// For a run on one of the checkout's commits.
    pub fn of_commit(checkout: &Checkout) -> Self {
        Self { checkouts: [(checkout.top.clone(), checkout.clone())].into(), ..Self::default() }
    }

    /// For a run on these folders, of which `known` has been looked at already.
    pub fn of_folders(scanned: &[PathBuf], known: Option<&Checkout>, is_narrowed: bool) -> Self {
        let markers = known.map(Self::of_commit).unwrap_or_default();
        Self { scanned: scanned.to_vec(), is_narrowed, ..markers }
    }

    /// Only the steps inside a repository speak for it.
    pub fn take_in(&mut self, plan: &Plan) -> Result<()> {
        if self.scanned.is_empty() {
            return Ok(());
        }
        let folders: HashSet<&PathBuf> =
            self.scanned.iter().chain(plan.steps().iter().map(|step| &step.project)).collect();
        let top_of: HashMap<&PathBuf, Option<&Path>> =
            folders.into_iter().map(|dir| (dir, Checkout::top_above(dir))).collect();
        for &top in top_of.values().flatten() {
            if !self.checkouts.contains_key(top) {
                self.checkouts.extend(Checkout::around(top)?.map(|found| (top.to_owned(), found)));
            }
        }
        self.homes =
            plan.steps().iter().map(|step| top_of[&step.project].map(Path::to_owned)).collect();
        Ok(())
    }

    pub fn write(&self, run: &Run) -> Result<()> {
        let written =
            self.checkouts.iter().map(|(top, checkout)| self.write_in(top, checkout, run));
        written.fold(Ok(()), Result::and)
    }

    fn write_in(&self, top: &Path, checkout: &Checkout, run: &Run) -> Result<()> {
        let is_inside =
            |id: &StepId| self.homes.get(id.0).is_none_or(|home| home.as_deref() == Some(top));
        let has_spoken =
            |step: &&StepRecord| !step.outcome.as_ref().is_some_and(Outcome::is_cut_short);
        let own = run.step_ids().filter(is_inside).map(|id| &run.steps[id]).filter(has_spoken);
        let marker =
            Marker::now(run.subject.commit().or(checkout.head.as_ref()), run.policy.grade_all(own));
        let saw_only_a_part = marker.result == Grade::Skip
            && !self.scanned.is_empty()
            && !self.scanned.iter().any(|dir| dir == top);
        let is_whole = !(self.is_narrowed || saw_only_a_part || run.was_cut_short());
        if marker.replaces(&Marker::read(&checkout.git_dir), checkout.head.as_ref(), is_whole) {
            marker.write(&checkout.git_dir)?;
        }
        Ok(())
    }
}
