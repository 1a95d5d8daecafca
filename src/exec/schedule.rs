//! The rule for which steps may run at the same time, and which goes first.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use crate::model::{Kind, Step};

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
    steps: &'a [Step],
    estimates: &'a [Duration],
    overlap: Overlap,
    most_at_once: usize,
    needs: Vec<Vec<usize>>,
    progress: Vec<Progress>,
}

/// The indexes of each step's `needs`.
pub fn needs_of(steps: &[Step]) -> Vec<Vec<usize>> {
    let index_of: HashMap<&String, usize> = steps.iter().map(|step| &step.label).zip(0..).collect();
    let needs =
        |step: &Step| step.needs.iter().filter_map(|label| index_of.get(label).copied()).collect();
    steps.iter().map(needs).collect()
}

impl<'a> Schedule<'a> {
    pub fn new(steps: &'a [Step], estimates: &'a [Duration], overlap: Overlap) -> Self {
        Self {
            steps,
            estimates,
            overlap,
            most_at_once: overlap.most_at_once(),
            needs: needs_of(steps),
            progress: vec![Progress::Waiting; steps.len()],
        }
    }

    /// A step that may start now, which then counts as running. Of several, the longest.
    pub fn take_next(&mut self) -> Option<usize> {
        let running: Vec<&Step> =
            self.those(Progress::Running).map(|index| &self.steps[index]).collect();
        if running.len() >= self.most_at_once
            || running.iter().any(|step| self.overlap.runs_alone(step))
        {
            return None;
        }
        let is_test = |step: &Step| step.kind == Some(Kind::Test);
        let bars_tests = self.overlap == Overlap::ByKind && running.iter().copied().any(is_test);
        let first = self.those(Progress::Waiting).next()?;
        let next = if self.overlap.runs_alone(&self.steps[first]) {
            running.is_empty().then_some(first)?
        } else {
            (self.those(Progress::Waiting))
                .take_while(|&index| !self.overlap.runs_alone(&self.steps[index]))
                .filter(|&index| !(bars_tests && is_test(&self.steps[index])))
                .filter(|&index| self.needs[index].iter().all(|&need| self.has_ended(need)))
                .min_by_key(|&index| std::cmp::Reverse(self.estimates.get(index).copied()))?
        };
        self.progress[next] = Progress::Running;
        Some(next)
    }

    /// A step that this one needs and that did not succeed.
    pub fn unmet_need(&self, index: usize) -> Option<&'a Step> {
        let is_unmet = |&&need: &&usize| self.progress[need] != Progress::Ended { is_clear: true };
        self.needs[index].iter().find(is_unmet).map(|&need| &self.steps[need])
    }

    pub fn finish(&mut self, index: usize, is_clear: bool) {
        self.progress[index] = Progress::Ended { is_clear };
    }

    pub fn put_back(&mut self, indexes: impl IntoIterator<Item = usize>) {
        for index in indexes {
            self.progress[index] = Progress::Waiting;
        }
    }

    fn has_ended(&self, index: usize) -> bool {
        matches!(self.progress[index], Progress::Ended { .. })
    }

    fn those(&self, wanted: Progress) -> impl Iterator<Item = usize> {
        (0..self.steps.len()).filter(move |&index| self.progress[index] == wanted)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::{Action, Command};

    fn step(index: usize, kind: Option<Kind>) -> Step {
        Step::new(index.to_string(), kind, "/".into(), Action::Run(Command::new(["true"], "/")))
    }

    #[test]
    fn where_order_is_free_the_longest_known_step_goes_first() {
        let steps: Vec<Step> = (0..3).map(|index| step(index, Some(Kind::Lint))).collect();
        let estimates = [1, 9, 5].map(Duration::from_secs);
        let mut schedule = Schedule::new(&steps, &estimates, Overlap::ByKind);
        assert_eq!(std::iter::from_fn(|| schedule.take_next()).collect::<Vec<_>>(), [1, 2, 0]);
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
                needs: need.iter().filter(|_| index > 0).map(|need| need.index(index).to_string()).collect(),
                ..step(index, kinds[*kind])
            }).collect();
            let overlap = NonZeroUsize::new(jobs).map_or(Overlap::ByKind, Overlap::Jobs);
            let is_solo = |index: usize| match steps[index].kind {
                Some(Lint | Test) => jobs == 1,
                None => jobs < 2,
                _ => true,
            };
            let mut schedule = Schedule::new(&steps, &[], overlap);
            let (mut running, mut ended) = (Vec::<usize>::new(), Vec::new());
            for pick in picks {
                while let Some(index) = schedule.take_next() {
                    prop_assert!(!ended.contains(&index));
                    for earlier in (0..index).filter(|&earlier| is_solo(earlier) || is_solo(index)) {
                        prop_assert!(ended.contains(&earlier));
                    }
                    for need in &steps[index].needs {
                        prop_assert!(ended.contains(&need.parse().unwrap()));
                    }
                    running.push(index);
                    let tests = running.iter().filter(|&&index| steps[index].kind == Some(Test)).count();
                    let is_within_limit = if jobs == 0 { tests <= 1 } else { running.len() <= jobs };
                    prop_assert!(is_within_limit);
                }
                if !running.is_empty() {
                    let index = running.remove(pick.index(running.len()));
                    schedule.finish(index, true);
                    ended.push(index);
                }
            }
            prop_assert_eq!(ended.len(), steps.len());
        }
    }
}
