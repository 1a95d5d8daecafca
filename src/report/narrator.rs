//! Tells the user, and the published site, what the engine is doing.

use std::cell::RefCell;
use std::io::{self, IsTerminal};

use super::out::{self, DIM, PLAIN, YELLOW};
use super::steps::StepView;
use super::{summary, web};
use crate::config::Config;
use crate::error;
use crate::model::{Event, Listener, Policy, Run, Standing};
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
    steps: RefCell<Option<StepView>>,
}

impl<'a> Narrator<'a> {
    pub fn new(config: &'a Config, detail: Detail, is_json: bool) -> Self {
        Self {
            config,
            store: Store::at(config.state()),
            detail,
            is_json,
            steps: RefCell::new(None),
        }
    }

    fn opened(&self, run: &Run) {
        let is_in_turn = self
            .config
            .find(&run.repo)
            .is_none_or(|repo| repo.jobs.is_none_or(|jobs| jobs.get() == 1));
        *self.steps.borrow_mut() = match self.detail {
            Detail::Verdicts => None,
            Detail::Run => Some(StepView::new(is_in_turn || run.single_command, false)),
            Detail::Steps { is_verbose } => Some(StepView::new(false, is_verbose)),
        };
        if run.policy == Policy::Commit
            && (self.detail == Detail::Run || io::stderr().is_terminal())
        {
            let Run { repo, subject, .. } = run;
            out::tell(out::paint(
                DIM,
                format_args!("{repo}: checking {} ({})", subject.short(), subject.name()),
            ));
        }
    }

    fn recorded(&self, run: &Run) {
        self.steps.take();
        if run.policy != Policy::Commit {
            return;
        }
        if self.detail == Detail::Run
            && !run.single_command
            && !self.is_json
            && !run.steps.is_empty()
        {
            out::say(summary::rows(run).join("\n"));
        } else {
            // These have no output, and their outcome says more than a status may.
            for step in run.steps.iter().filter(|step| step.went_wrong() && !step.started) {
                self.warn(&format!("{}: {}", run.repo, step.outcome_or_interrupted()));
            }
        }
        if !self.is_json {
            out::say(summary::verdict_line(&run.repo, &Brief::of_run(run)));
        }
        if self.detail == Detail::Run
            && run.standing() != Standing::Success
            && !run.subject.working_dir
        {
            let log = self.store.repo(&run.repo).run(run.id).whole_log(&run.subject.sha);
            out::tell(out::paint(DIM, format_args!("log: {}", log.display())));
        }
    }

    fn publish(&self, run: &Run) {
        if let Some(site) = self.config.site.as_ref().filter(|_| !run.subject.working_dir)
            && let Err(error) = web::publish(self.config, site, run)
        {
            self.warn(&format!("could not publish the site: {}", error::explain(&error)));
        }
    }

    fn warn(&self, message: &str) {
        self.interject(&out::complaint("warning", YELLOW, message));
    }

    fn interject(&self, lines: &str) {
        match &*self.steps.borrow() {
            Some(view) => view.interject(|| out::tell(lines)),
            None => out::tell(lines),
        }
    }

    fn show(&self, show: impl FnOnce(&mut StepView)) {
        self.steps.borrow_mut().as_mut().map(show);
    }
}

impl Listener for Narrator<'_> {
    fn hear(&self, event: Event<'_>) {
        match event {
            Event::Opened(run) => {
                self.opened(run);
                self.publish(run);
            }
            Event::StepStarted(run, index) => self.show(|view| view.started(run, index)),
            Event::Output(_, bytes) => self.show(|view| view.output(bytes)),
            Event::StepEnded(run, index) => {
                self.show(|view| view.ended(run, &self.store.repo(&run.repo).run(run.id), index));
            }
            Event::Recorded(run) => {
                self.recorded(run);
                self.publish(run);
            }
            Event::Pruned(repo, runs) => {
                if let Err(error) = web::prune(self.config, repo, runs) {
                    self.warn(&format!("could not prune the site: {}", error::explain(&error)));
                }
            }
            Event::Progress(message) => self.interject(&out::paint(PLAIN, message)),
            Event::Warning(message) => self.warn(message),
        }
    }
}
