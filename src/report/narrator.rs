//! Tells the user what the engine is doing.

use std::cell::Cell;
use std::io::{self, IsTerminal};

use super::out::{self, DIM, PLAIN, YELLOW};
use super::printer::Printer;
use super::steps::{Shown, StepView};
use super::summary;
use crate::config::Config;
use crate::model::{Event, Listener, Policy, Run, StepId, StepRecord};
use crate::store::Store;
use crate::store::overview::Brief;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// A line for each verdict: `poll`, `bisect`.
    Verdicts,
    /// One run and its steps: `run`.
    Run,
    /// Steps alone, with the output of those that fail or of all: `check`.
    Steps { is_verbose: bool },
}

pub struct Narrator<'a> {
    config: &'a Config,
    store: Store,
    detail: Detail,
    /// Whether stdout is kept for the command's JSON.
    is_json: bool,
    is_terminal: bool,
    is_streaming: Cell<bool>,
    printer: Printer,
}

impl<'a> Narrator<'a> {
    pub fn new(config: &'a Config, detail: Detail, is_json: bool) -> Self {
        Self {
            config,
            store: Store::at(config.state()),
            detail,
            is_json,
            is_terminal: io::stderr().is_terminal(),
            is_streaming: Cell::new(false),
            printer: Printer::default(),
        }
    }

    /// Call it before printing anything else, and only once the machine is free again.
    pub fn flush(&self) {
        self.printer.flush();
    }

    fn opened(&self, run: &Run) {
        let Self { detail, is_terminal, .. } = *self;
        let jobs = self.config.find(&run.repo).and_then(|repo| repo.jobs);
        let is_in_turn = !run.names_its_steps() || jobs.is_none_or(|jobs| jobs.get() == 1);
        let is_streaming = detail == Detail::Run && is_terminal && is_in_turn;
        self.is_streaming.set(is_streaming);
        self.printer.later(move |view| {
            *view = match detail {
                Detail::Verdicts => StepView::Hidden,
                Detail::Run if is_streaming => StepView::stream(),
                Detail::Run => StepView::held(false),
                Detail::Steps { is_verbose } => StepView::held(is_verbose),
            };
        });
        if run.policy == Policy::Commit && (detail == Detail::Run || is_terminal) {
            let Run { repo, subject, .. } = run;
            let (doing, name) = if subject.is_deploy() {
                ("deploying", subject.reference.clone())
            } else {
                ("checking", subject.name())
            };
            self.tell(out::paint(
                DIM,
                format_args!("{repo}: {doing} {} ({name})", subject.short()),
            ));
        }
    }

    fn recorded(&self, run: &Run) {
        self.printer.later(|view| *view = StepView::Hidden);
        if run.policy != Policy::Commit {
            return;
        }
        let mut lines = Vec::new();
        if self.detail == Detail::Run && run.names_its_steps() && !self.is_json {
            lines = summary::rows(run);
        } else {
            // These have no output, and their outcome says more than a status may.
            let has_more = |step: &&StepRecord| {
                step.went_wrong() && !step.started && !step.outcome_or_interrupted().is_cut_short()
            };
            for step in run.steps.iter().filter(has_more) {
                let job = if step.is_job { format!("{}: ", step.label) } else { String::new() };
                self.warn(&format!("{}: {job}{}", run.repo, step.outcome_or_interrupted()));
            }
        }
        if !self.is_json {
            lines.push(summary::verdict_line(&run.repo, &Brief::of_run(run)));
            self.printer.later(move |_| out::say(lines.join("\n")));
        }
        if let Some(sha) = run.subject.commit()
            && self.detail == Detail::Run
            && !run.status().is_green()
        {
            let log = self.store.repo(&run.repo).run(run.id).whole_log(sha);
            self.tell(out::paint(DIM, format_args!("log: {}", log.display())));
        }
    }

    fn warn(&self, message: &str) {
        self.tell(out::complaint("warning", YELLOW, message));
    }

    fn tell(&self, lines: String) {
        self.printer.later(move |view| view.interject(|| out::tell(lines)));
    }

    fn show(&self, run: &Run, id: StepId, show: fn(&mut StepView, Shown)) {
        let is_wanted = self.is_terminal
            || run.steps[id].went_wrong()
            || self.detail == Detail::Steps { is_verbose: true };
        // A job's steps speak for it.
        if !is_wanted || run.steps[id].is_job {
            return;
        }
        let step = Shown::new(run, &self.store.repo(&run.repo).run(run.id), id);
        self.printer.later(move |view| show(view, step));
    }
}

impl Listener for Narrator<'_> {
    fn hear(&self, event: Event<'_>) {
        match event {
            Event::Opened(run) => self.opened(run),
            Event::StepStarted(run, id) => self.show(run, id, StepView::started),
            Event::Output(bytes) if self.is_streaming.get() => self.printer.echo(bytes),
            Event::Output(_) | Event::Pruned(..) => {}
            Event::StepEnded(run, id) => self.show(run, id, StepView::ended),
            Event::Recorded(run) => self.recorded(run),
            Event::Progress(message) => self.tell(out::paint(PLAIN, message)),
            Event::Warning(message) => self.warn(message),
        }
    }
}
