//! The rule for which steps may run at the same time, and which goes first.

use std::num::NonZeroUsize;
use std::time::Duration;

use crate::model::{Kind, Plan, Step, StepId};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overlap {
    /// Lints run beside each other and beside one test; all else runs alone.
    ByKind,
    /// This many at once, of any kind but setup, fix and build.
    Jobs(NonZeroUsize),
}

impl Overlap {
    pub const NONE: Self = Self::Jobs(NonZeroUsize::MIN);

    fn most_at_once(self) -> usize {
        // Linters spend much of their time starting up, so a few more than the cores pays.
        const AT_LEAST: usize = 8;
        match self {
            Self::ByKind => {
                std::thread::available_parallelism().map_or(1, usize::from).max(AT_LEAST)
            }
            Self::Jobs(jobs) => jobs.get(),
        }
    }

    /// Whether every earlier step must end before this one, and it before every later one.
    pub fn runs_alone(self, step: &Step) -> bool {
        step.command().is_some()
            && match step.kind {
                Some(Kind::Setup | Kind::Fix | Kind::Build) => true,
                Some(Kind::Lint | Kind::Test) => self == Self::NONE,
                None => self == Self::NONE || self == Self::ByKind,
            }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Progress {
    Waiting,
    Running,
    Ended { is_clear: bool },
}

pub struct Schedule<'a> {
    plan: &'a Plan,
    estimates: &'a [Duration],
    overlap: Overlap,
    most_at_once: usize,
    progress: Vec<Progress>,
}

impl<'a> Schedule<'a> {
    pub fn new(plan: &'a Plan, estimates: &'a [Duration], overlap: Overlap) -> Self {
        let (most_at_once, progress) =
            (overlap.most_at_once(), vec![Progress::Waiting; plan.steps().len()]);
        Self { plan, estimates, overlap, most_at_once, progress }
    }

    /// From now on, one step at a time.
    pub fn stop_overlapping(&mut self) {
        (self.overlap, self.most_at_once) = (Overlap::NONE, 1);
    }

    /// A step that may start now, which then counts as running. Of several, the longest.
    pub fn take_next(&mut self) -> Option<StepId> {
        let running: Vec<&Step> = self.those(Progress::Running).map(|id| &self.plan[id]).collect();
        if running.len() >= self.most_at_once
            || running.iter().any(|step| self.overlap.runs_alone(step))
        {
            return None;
        }
        let is_test = |step: &Step| step.kind == Some(Kind::Test);
        let bars_tests = self.overlap == Overlap::ByKind && running.iter().copied().any(is_test);
        let first = self.those(Progress::Waiting).next()?;
        let next = if self.overlap.runs_alone(&self.plan[first]) {
            running.is_empty().then_some(first)?
        } else {
            (self.those(Progress::Waiting))
                .take_while(|&id| !self.overlap.runs_alone(&self.plan[id]))
                .filter(|&id| !(bars_tests && is_test(&self.plan[id])))
                .filter(|&id| self.plan[id].needs.iter().all(|&need| self.has_ended(need)))
                .min_by_key(|&id| std::cmp::Reverse(self.estimates.get(id.0).copied()))?
        };
        self.progress[next] = Progress::Running;
        Some(next)
    }

    /// A step that this one needs and that did not succeed.
    pub fn unmet_need(&self, id: StepId) -> Option<&'a Step> {
        let is_unmet = |&&need: &&StepId| self.progress[need] != Progress::Ended { is_clear: true };
        self.plan[id].needs.iter().find(is_unmet).map(|&need| &self.plan[need])
    }

    pub fn finish(&mut self, id: StepId, is_clear: bool) {
        self.progress[id] = Progress::Ended { is_clear };
    }

    pub fn put_back(&mut self, ids: impl IntoIterator<Item = StepId>) {
        for id in ids {
            self.progress[id] = Progress::Waiting;
        }
    }

    fn has_ended(&self, id: StepId) -> bool {
        matches!(self.progress[id], Progress::Ended { .. })
    }

    fn those(&self, wanted: Progress) -> impl Iterator<Item = StepId> {
        self.plan.ids().filter(move |&id| self.progress[id] == wanted)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::{Action, Command, Label};

    fn step(index: usize, kind: Option<Kind>) -> Step {
        Step::new(
            Label::bare(&index.to_string()),
            kind,
            "/".into(),
            Action::Run(Command::new(["true"], "/")),
        )
    }

    #[test]
    fn where_order_is_free_the_longest_known_step_goes_first() {
        let steps: Vec<Step> = (0..3).map(|index| step(index, Some(Kind::Lint))).collect();
        let estimates = [1, 9, 5].map(Duration::from_secs);
        let plan = Plan::new(steps);
        let mut schedule = Schedule::new(&plan, &estimates, Overlap::ByKind);
        assert_eq!(
            std::iter::from_fn(|| schedule.take_next()).collect::<Vec<_>>(),
            [1, 2, 0].map(StepId)
        );
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn every_step_runs_once_and_only_beside_what_the_rule_allows(
            shapes in prop::collection::vec((0..8_usize, any::<Option<prop::sample::Index>>()), 0..14),
            jobs in 0..4_usize,
            picks in prop::collection::vec(any::<prop::sample::Index>(), 14),
        ) {
            use Kind::{Build, Fix, Lint, Setup, Test};
            let kinds = [None, Some(Setup), Some(Fix), Some(Build), Some(Lint), Some(Lint), Some(Test), Some(Test)];
            let steps: Vec<Step> = shapes.iter().enumerate().map(|(index, (kind, need))| Step {
                needs: need.iter().filter(|_| index > 0).map(|need| StepId(need.index(index))).collect(),
                ..step(index, kinds[*kind])
            }).collect();
            let overlap = NonZeroUsize::new(jobs).map_or(Overlap::ByKind, Overlap::Jobs);
            let is_solo = |index: usize| match steps[index].kind {
                Some(Lint | Test) => jobs == 1,
                None => jobs < 2,
                _ => true,
            };
            let plan = Plan::new(steps.clone());
            let mut schedule = Schedule::new(&plan, &[], overlap);
            let (mut running, mut ended) = (Vec::<usize>::new(), Vec::new());
            for pick in picks {
                while let Some(StepId(index)) = schedule.take_next() {
                    prop_assert!(!ended.contains(&index));
                    for earlier in (0..index).filter(|&earlier| is_solo(earlier) || is_solo(index)) {
                        prop_assert!(ended.contains(&earlier));
                    }
                    for need in &steps[index].needs {
                        prop_assert!(ended.contains(&need.0));
                    }
                    running.push(index);
                    let tests = running.iter().filter(|&&index| steps[index].kind == Some(Test)).count();
                    let is_within_limit = if jobs == 0 { tests <= 1 } else { running.len() <= jobs };
                    prop_assert!(is_within_limit);
                }
                if !running.is_empty() {
                    let index = running.remove(pick.index(running.len()));
                    schedule.finish(StepId(index), true);
                    ended.push(index);
                }
            }
            prop_assert_eq!(ended.len(), steps.len());
        }
    }
}
