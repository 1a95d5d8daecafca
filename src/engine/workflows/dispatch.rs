//! Starting each job whose turn has come, and recording what all of them report.

use std::collections::HashMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Scope};

use anyhow::{Result, anyhow};

use super::machine::{Assignment, JobReport, Workshop};
use crate::engine::Engine;
use crate::engine::recorder::Recorder;
use crate::engine::step_statuses::StepStatuses;
use crate::exec::{self, PathMask};
use crate::model::{Event, Label, Outcome, StepId, StepRecord};
use crate::sys::wakeup;
use crate::workflow::{Board, JobEnding, News, ReadyJob};

/// How many reports may wait. A job with more to say waits too.
const BACKLOG: usize = 64;

pub struct Dispatcher<'d, 'a> {
    engine: &'a Engine<'a>,
    recorder: &'d mut Recorder<'a>,
    statuses: StepStatuses<'d>,
    workshop: &'d Workshop<'d>,
    board: &'d mut Board,
    /// `--fail-fast`, which goes for all jobs.
    fails_fast: bool,
    /// By each job's number on the board.
    rows: HashMap<usize, StepId>,
    /// What cancels each job that is running.
    running: HashMap<usize, Arc<OnceLock<Outcome>>>,
    paths: PathMask,
    is_abandoned: bool,
    /// Why the run ended early, while no row says so.
    unrecorded_halt: Option<Outcome>,
}

impl<'d, 'a> Dispatcher<'d, 'a> {
    pub fn new(
        engine: &'a Engine<'a>,
        recorder: &'d mut Recorder<'a>,
        statuses: StepStatuses<'d>,
        workshop: &'d Workshop<'d>,
        board: &'d mut Board,
        fails_fast: bool,
    ) -> Self {
        let (rows, running) = (HashMap::new(), HashMap::new());
        Self {
            engine,
            recorder,
            statuses,
            workshop,
            board,
            fails_fast,
            rows,
            running,
            paths: PathMask::new(engine.config),
            is_abandoned: false,
            unrecorded_halt: None,
        }
    }

    /// Gives every job an outcome. If the run was halted between two jobs, it says why.
    pub fn run(mut self) -> Result<Option<Outcome>> {
        thread::scope(|threads| {
            let (reports, inbox) = mpsc::sync_channel(BACKLOG);
            self.dispatch(threads, &reports, &inbox).inspect_err(|error| {
                let _ = self.workshop.fault.set(exec::machine_fault(error));
                wakeup::wake_all();
            })
        })?;
        Ok(self.unrecorded_halt)
    }

    fn dispatch<'s>(
        &mut self,
        threads: &'s Scope<'s, '_>,
        reports: &SyncSender<JobReport>,
        inbox: &Receiver<JobReport>,
    ) -> Result<()>
    where
        'd: 's,
    {
        loop {
            self.notice_halt();
            self.take_in_news()?;
            while self.running.len() < self.workshop.most_at_once
                && let Some((number, task)) = self.board.take_next()
            {
                self.start(threads, number, task, reports.clone())?;
            }
            if self.running.is_empty() {
                return Ok(());
            }
            while !self.take_in(inbox.recv()?)? {}
        }
    }

    fn notice_halt(&mut self) {
        if let Some(halt) = self.workshop.halt().filter(|_| !self.is_abandoned) {
            self.abandon(halt.to_string());
        }
    }

    fn abandon(&mut self, reason: String) {
        self.is_abandoned = true;
        self.board.abandon(&Outcome::Blocked { reason });
    }

    fn take_in_news(&mut self) -> Result<()> {
        let first_new = StepId(self.recorder.run().steps.len());
        let mut ended = Vec::new();
        for news in self.board.news() {
            match news {
                News::Listed { job, mut label, is_job, mut outcome } => {
                    self.make_public(&mut label);
                    for words in outcome.iter_mut().flat_map(Outcome::published_mut) {
                        self.make_public(words);
                    }
                    let row = self
                        .recorder
                        .add(StepRecord { is_job, ..StepRecord::waiting(Label::bare(&label)) })?;
                    self.rows.insert(job, row);
                    ended.extend(outcome.map(|outcome| (row, outcome)));
                }
                News::Dropped(job, outcome) => ended.push((self.rows[&job], outcome)),
                News::Cancelled(job, outcome) => {
                    let _ = self.running.get(&job).map(|cancellation| cancellation.set(outcome));
                    wakeup::wake_all();
                }
            }
        }
        if self.is_abandoned && !ended.is_empty() {
            let is_unrecorded = |halt: &Outcome| {
                self.recorder.run().judged().all(|row| row.outcome.as_ref() != Some(halt))
            };
            self.unrecorded_halt = self.workshop.halt().filter(is_unrecorded);
        }
        ended
            .into_iter()
            .try_for_each(|(row, outcome)| self.recorder.ended(row, outcome.into()))?;
        self.statuses.announce(self.recorder.run(), first_new)
    }

    /// An earlier job's output may be in it.
    fn make_public(&self, words: &mut String) {
        self.workshop.mask.hide(words);
        *words = self.paths.apply(words);
    }

    fn start<'s>(
        &mut self,
        threads: &'s Scope<'s, '_>,
        number: usize,
        task: Box<ReadyJob>,
        reports: SyncSender<JobReport>,
    ) -> Result<()>
    where
        'd: 's,
    {
        let (workshop, row, cancellation) =
            (self.workshop, self.rows[&number], Arc::new(OnceLock::new()));
        self.recorder.started(row, None)?;
        self.running.insert(number, Arc::clone(&cancellation));
        thread::Builder::new().spawn_scoped(threads, move || {
            let assignment = Assignment { number, row, cancellation: &cancellation, reports };
            // Whatever happens, the run must hear of the job's end.
            let ending = panic::catch_unwind(AssertUnwindSafe(|| workshop.run(&task, &assignment)));
            let ending = ending
                .unwrap_or_else(|_| Err(anyhow!("local-ci has a bug")))
                .unwrap_or_else(|error| {
                    JobEnding::from(
                        workshop.fault.get_or_init(|| exec::machine_fault(&error)).clone(),
                    )
                });
            let _ = assignment.reports.send(JobReport::JobEnded(number, ending));
        })?;
        Ok(())
    }

    /// Says whether a job has ended.
    fn take_in(&mut self, report: JobReport) -> Result<bool> {
        match report {
            JobReport::Step { job, name, script, outcome, reply } => {
                let id = self.recorder.add(StepRecord {
                    job: Some(job),
                    ..StepRecord::waiting(Label::bare(&name))
                })?;
                match outcome {
                    Some(outcome) => self.recorder.ended(id, outcome.into())?,
                    None => self.recorder.started(id, script)?,
                }
                let _ = reply.send(id);
            }
            JobReport::Output(bytes) => self.engine.listener.hear(Event::Output(&bytes)),
            JobReport::StepEnded(id, ending) => {
                self.recorder.exited(id);
                self.recorder.ended(id, ending)?;
            }
            JobReport::JobEnded(number, ending) => return self.end(number, ending).map(|()| true),
        }
        Ok(false)
    }

    fn end(&mut self, number: usize, ending: JobEnding) -> Result<()> {
        let (row, mut outcome) = (self.rows[&number], ending.outcome.clone());
        for words in outcome.published_mut() {
            self.make_public(words);
        }
        self.running.remove(&number);
        let run = self.recorder.run();
        let cut_off = run
            .step_ids()
            .filter(|&id| run.steps[id].job == Some(row) && run.steps[id].outcome.is_none());
        for id in cut_off.chain([row]).collect::<Vec<_>>() {
            self.recorder.exited(id);
            self.recorder.ended(id, outcome.clone().into())?;
        }
        self.unrecorded_halt.take_if(|halt| *halt == outcome);
        self.board.finish(number, ending);
        if self.fails_fast && !outcome.is_clear() && !self.is_abandoned {
            self.abandon(format!("--fail-fast, after {}", self.recorder.run().steps[row].label));
        }
        if self.workshop.halt().is_none() {
            self.statuses.conclude(self.recorder.run(), row);
        }
        Ok(())
    }
}
