//! Putting workflows and jobs on the board as they become known.

use std::collections::HashMap;

use super::conclusion::{Conclusion, JobResult};
use super::expansion::{self, Expander, Expansion, LegFate};
use super::names::Names;
use super::state::{Call, JobState, LegBody, LegId, Legs, ListedJob};
use super::{Board, News, Terms};
use crate::model::Outcome;
use crate::text;
use crate::workflow::expression::{Scope, Value};
use crate::workflow::secrets::SecretContext;
use crate::workflow::trigger::{Start, Started};
use crate::workflow::{Mistake, event};

const MOST_JOBS: usize = 4096;
const LONGEST_LABEL: usize = 200;

impl Board {
    pub fn new(started: &Started, Terms { choice, secrets, particulars, supplies }: Terms) -> Self {
        let (mut calls, mut idle_files) = (Vec::new(), Vec::new());
        let scope = Scope::default()
            .with("vars", Value::of_texts(&choice.vars))
            .with("inputs", Value::Object([].into()));
        for file in &started.workflows.0 {
            let names = Names::of_file(&file.stem);
            let start = file
                .content
                .clone()
                .and_then(|it| Ok((started.start_of(&it, particulars.changed.as_deref())?, it)));
            match start {
                Ok((Start::By(events), workflow)) => {
                    let mut contexts = events
                        .iter()
                        .map(|&on| event::github(on, &started.change, &particulars, &workflow));
                    let (scope, as_push) = (
                        scope.with("github", contexts.next().unwrap_or_default()),
                        contexts.next(),
                    );
                    calls.push(Call {
                        as_push,
                        ..Call::new(workflow, names, scope, SecretContext::of_config(&secrets))
                    });
                }
                Ok((Start::Unaffected, _)) => idle_files.push((names, Outcome::Unaffected)),
                Ok((Start::Never, _)) => {}
                Err(mistake) => idle_files.push((names, mistake.in_file(&file.path))),
            }
        }
        Self {
            workflows: started.workflows.clone(),
            supplies,
            choice,
            picks: Vec::new(),
            is_forecast: false,
            size: calls.iter().map(|call| call.jobs.len()).sum(),
            calls,
            rows: Vec::new(),
            idle_files,
            labels: HashMap::new(),
            abandoned: None,
            news: Vec::new(),
        }
    }

    /// Lists each job whose needs have ended, and concludes each whose legs have.
    pub(super) fn advance(&mut self) {
        for (names, outcome) in std::mem::take(&mut self.idle_files) {
            self.add(names, Vec::new(), outcome.into());
        }
        // A call comes after its caller, so each pass over them carries a conclusion one level up.
        while (0..self.calls.len())
            .fold(false, |has_moved, call| self.advance_call(call) | has_moved)
        {}
    }

    /// Says whether anything has changed.
    fn advance_call(&mut self, call: usize) -> bool {
        let mut has_moved = false;
        if self.calls[call].conclusion.is_some() {
            return false;
        }
        for job in 0..self.calls[call].jobs.len() {
            has_moved |= self.calls[call].jobs[job].is_none() && self.expand(call, job);
            let open = self.calls[call].jobs[job].as_ref().filter(|legs| legs.conclusion.is_none());
            let ended = open.and_then(|legs| {
                legs.parts.iter().map(|it| self.conclusion_of(*it)).collect::<Option<Vec<_>>>()
            });
            if let Some((conclusion, legs)) =
                ended.map(Conclusion::of_all).zip(self.calls[call].jobs[job].as_mut())
            {
                (legs.conclusion, has_moved) = (Some(conclusion), true);
            }
        }
        self.conclude(call) | has_moved
    }

    fn expand(&mut self, call: usize, job: usize) -> bool {
        let own = &self.calls[call];
        let expander = Expander {
            workflows: &self.workflows,
            supplies: &self.supplies,
            is_wanted: &|names| names.why_not_chosen(&self.choice).is_none(),
            call: own,
            job: &own.workflow.jobs[job],
        };
        let Some(needs) = own.needs_of(expander.job) else { return false };
        let Expansion { mut legs, strategy, course } = expander.expand(&needs, self.is_forecast);
        let inside = |(_, fate): &(Names, LegFate)| {
            if let LegFate::Calls(it) = fate { it.jobs.len() } else { 0 }
        };
        let added = legs.len() - 1 + legs.iter().map(inside).sum::<usize>();
        if self.size + added > MOST_JOBS {
            let what = format!("the workflows make over {MOST_JOBS} jobs");
            let outcome =
                Mistake { line: expander.job.keys.line, what }.in_file(&own.workflow.path);
            legs = vec![(own.names.of_whole_job(expander.job, &own.scope), outcome.into())];
        } else {
            self.size += added;
        }
        let outer = own.lineage.clone();
        let add = |(leg, (names, fate))| {
            self.add(names, [&outer[..], &[LegId { call, job, leg }]].concat(), fate)
        };
        let parts = legs.into_iter().enumerate().map(add).collect();
        self.calls[call].jobs[job] = Some(Legs { parts, strategy, course, conclusion: None });
        true
    }

    fn conclude(&mut self, call: usize) -> bool {
        let own = &self.calls[call];
        let Some(jobs) = own.all_jobs() else { return false };
        let mut conclusion =
            Conclusion::from(Conclusion::of_all(jobs.iter().map(|it| it.conclusion)).result);
        match expansion::outputs_of(own, &jobs) {
            Ok(outputs) => conclusion.outputs.extend(outputs),
            Err(_) if self.is_forecast || conclusion.result == JobResult::LeftOut => {}
            Err(mistake) => {
                conclusion.result = JobResult::Failure;
                self.add(
                    own.names.clone(),
                    own.lineage.clone(),
                    mistake.in_file(&own.workflow.path).into(),
                );
            }
        }
        self.calls[call].conclusion = Some(conclusion);
        true
    }

    fn conclusion_of(&self, part: LegBody) -> Option<&Conclusion> {
        match part {
            LegBody::Call(call) => self.calls[call].conclusion.as_ref(),
            LegBody::Listed(row) => {
                if let JobState::Over(conclusion) = &self.rows[row].state {
                    Some(conclusion)
                } else {
                    None
                }
            }
        }
    }

    fn add(&mut self, mut names: Names, lineage: Vec<LegId>, fate: LegFate) -> LegBody {
        let is_picked =
            self.picks.is_empty() || self.picks.iter().any(|word| names.answers_to(word));
        // A pattern may name a leg that an invalid job would have had.
        let is_invalid = matches!(fate, LegFate::Ends(Outcome::InvalidWorkflow { .. }, _));
        let judged = if is_invalid { names.with_all_inside() } else { names.clone() };
        let left_out =
            judged.why_not_chosen(&self.choice).or((!is_picked).then_some("it is not picked"));
        let (state, outcome) = match (fate, left_out, &self.abandoned) {
            (LegFate::Calls(call), ..) => {
                self.calls.push(Call { lineage, ..*call });
                return LegBody::Call(self.calls.len() - 1);
            }
            (LegFate::Ends(outcome @ Outcome::Skipped { .. }, result), ..)
            | (LegFate::Ends(outcome, result), None, _) => {
                (JobState::Over(result.into()), Some(outcome))
            }
            (_, Some(reason), _) => (
                JobState::Over(JobResult::LeftOut.into()),
                Some(Outcome::LeftOut { reason: reason.to_owned() }),
            ),
            (.., Some(outcome)) => {
                (JobState::Over(JobResult::Cancelled.into()), Some(outcome.clone()))
            }
            (LegFate::Runs(task), ..) => (JobState::Due(task), None),
            (LegFate::Undecided, ..) => (JobState::Over(JobResult::Success.into()), None),
        };
        names.label = self.unique(&names.label);
        let job = self.rows.len();
        if is_picked {
            self.news.push(News::Listed {
                job,
                label: names.label.clone(),
                is_job: !names.is_file(),
                outcome,
            });
        }
        self.rows.push(ListedJob { names, lineage, state });
        LegBody::Listed(job)
    }

    /// Labels name status contexts, in which case is ignored.
    fn unique(&mut self, wanted: &str) -> String {
        let mut label = text::shorten(&text::printable(wanted), LONGEST_LABEL).into_owned();
        loop {
            let count = self.labels.entry(label.to_lowercase()).or_default();
            *count += 1;
            if *count == 1 {
                return label;
            }
            label = format!("{label} ({count})");
        }
    }
}
