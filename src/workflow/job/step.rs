//! Taking a list of steps in turn, and what each kind of work comes to.

use anyhow::Result;

use super::frame::{Frame, Texts};
use super::prepare;
use super::ready;
use super::runner::{JobRunner, Prepared, Work};
use crate::model::Outcome;
use crate::workflow::action::{Action, MOST_STEPS, Root, Runtime};
use crate::workflow::expression::{Course, Value};
use crate::workflow::filling::{condition_at, value_at};
use crate::workflow::yaml::Node;

impl JobRunner<'_> {
    pub fn run_steps(&mut self, frame: &mut Frame, steps: &[Node]) -> Result<()> {
        for (place, step) in steps.iter().enumerate() {
            if !self.may_go_on(frame) {
                break;
            }
            let id = step.get("id").map(Node::text).unwrap_or_default();
            match self.prepare(frame, place, step, "main") {
                Ok(prepared) => self.perform(frame, &id, &prepared)?,
                Err(outcome) => {
                    let name = prepare::name_of(step, &self.scope(frame, &frame.env));
                    self.pass_over(frame, &id, &name, outcome)?;
                }
            }
        }
        Ok(())
    }

    /// The `pre` of each remote action, whatever its step's `if` will be. What is wrong with a step is
    /// said when its own turn comes.
    pub fn run_pres(
        &mut self,
        job: &mut Frame,
        inside: Option<&Frame>,
        steps: &[Node],
    ) -> Result<()> {
        let is_remote = |step: &Node| step.get("uses").is_some_and(|it| it.text().contains('@'));
        for (place, step) in steps.iter().enumerate().filter(|(_, step)| is_remote(step)) {
            if !self.may_go_on(job) {
                break;
            }
            let Ok(mut pre) = self.prepare(inside.unwrap_or(job), place, step, "pre") else {
                continue;
            };
            let Work::Action { root, action, inputs, .. } = &pre.work else { continue };
            if action.runtime == Runtime::Composite {
                self.run_pres(job, Some(&inside_of(&pre, root, action, inputs)), action.steps())?;
            } else if action.program("pre").is_some() && self.is_due(job, action, "pre-if", &pre) {
                pre.name = format!("Pre {}", pre.name);
                self.perform(job, "", &pre)?;
            }
        }
        Ok(())
    }

    pub fn run_posts(&mut self, job: &mut Frame) -> Result<()> {
        while let Some(post) = self.posts.pop().filter(|_| self.may_go_on(job)) {
            let is_due = match &post.work {
                Work::Action { action, .. } => self.is_due(job, action, "post-if", &post),
                _ => job.course == Course::Success,
            };
            if is_due {
                self.perform(job, "", &post)?;
            }
        }
        Ok(())
    }

    /// Unless the action says otherwise under `key`, a `pre` or a `post` always runs.
    fn is_due(&self, job: &Frame, action: &Action, key: &str, step: &Prepared) -> bool {
        action.runs.given(key).is_none()
            || condition_at(&action.runs, key, &self.scope(job, &step.env)) != Ok(Some(false))
    }

    fn may_go_on(&mut self, frame: &mut Frame) -> bool {
        self.steps_run += 1;
        let too_many = (self.steps_run > MOST_STEPS).then(|| Outcome::Rejected {
            cause: format!("its actions have over {MOST_STEPS} steps"),
        });
        let halt = self.machine.halt().or(too_many);
        if let Some(outcome) = halt.clone().or_else(|| self.new_cancellation()) {
            self.turn(frame, Course::Cancelled, &outcome);
        }
        halt.is_none()
    }

    fn pass_over(
        &mut self,
        frame: &mut Frame,
        id: &str,
        name: &str,
        outcome: Outcome,
    ) -> Result<()> {
        let is_skipped = matches!(outcome, Outcome::Skipped { .. } | Outcome::Blocked { .. });
        if !is_skipped {
            self.turn(frame, Course::Failure, &outcome);
        }
        frame.note_step(
            id,
            [if is_skipped { Course::Skipped } else { Course::Failure }; 2],
            &Texts::new(),
        );
        if frame.is_the_jobs() {
            self.machine.pass_over(name, outcome)
        } else {
            self.machine.note(&format!("{name}: {outcome}"))
        }
    }

    fn perform(&mut self, frame: &mut Frame, id: &str, step: &Prepared) -> Result<()> {
        if frame.is_the_jobs() {
            let script =
                if let Work::Script { text, .. } = &step.work { Some(&**text) } else { None };
            self.machine.begin_step(&step.name, script)?;
        } else {
            self.machine.note(&step.name)?;
        }
        let mut outputs = Texts::new();
        let own = self.work(step, &mut outputs)?;
        let is_cancelled =
            [self.machine.halt(), self.new_cancellation()].contains(&Some(own.clone()));
        let outcome = if step.may_fail && !is_cancelled {
            ready::tolerated(own.clone())
        } else {
            own.clone()
        };
        let course_of = |outcome: &Outcome| match outcome {
            _ if is_cancelled => Course::Cancelled,
            _ if outcome.is_clear() => Course::Success,
            _ => Course::Failure,
        };
        frame.note_step(id, [&own, &outcome].map(course_of), &outputs);
        if course_of(&outcome) != Course::Success {
            self.turn(frame, course_of(&outcome), &outcome);
        }
        if frame.is_the_jobs() { self.machine.end_step(outcome) } else { Ok(()) }
    }

    fn work(&mut self, step: &Prepared, outputs: &mut Texts) -> Result<Outcome> {
        match &step.work {
            Work::Script { text, shell, dir } => {
                self.run_script(step, text, shell, &self.places.workspace.join(dir), outputs)
            }
            Work::StandIn(stand_in, inputs) => self.run_stand_in(step, stand_in, inputs, outputs),
            Work::Save(name) => {
                let words = self.job.supplies.caches.save_and_tell(name, self.places);
                self.machine.note(&words).map(|()| Outcome::Passed)
            }
            Work::Action { root, action, inputs, .. } if action.runtime == Runtime::Composite => {
                let mut frame = inside_of(step, root, action, inputs);
                self.run_steps(&mut frame, action.steps())?;
                let scope = self.scope(&frame, &frame.env);
                for (name, output) in action.keys.get("outputs").map_or(&[][..], Node::entries) {
                    match value_at(output, "value", &scope) {
                        Ok(value) => drop(outputs.insert(name.text(), value.to_string())),
                        Err(mistake) => frame.turn(Course::Failure, &mistake.in_file(&action.file)),
                    }
                }
                Ok(frame.trouble.unwrap_or(Outcome::Passed))
            }
            Work::Action { .. } => self.run_javascript(step, outputs),
        }
    }
}

/// For the steps of a composite action. They see no secrets, and nothing of the steps around them.
fn inside_of(step: &Prepared, root: &Root, action: &Action, inputs: &Texts) -> Frame {
    let origin = root.remote().cloned();
    let (name, reference) = origin.as_ref().map_or(("", ""), |repo| (&repo.name, &repo.reference));
    let github = step
        .scope
        .context("github")
        .with("action_path", action.dir.to_string_lossy().as_ref().into());
    let github = github.with("action_repository", name.into()).with("action_ref", reference.into());
    let scope = step
        .scope
        .without("secrets")
        .with("inputs", Value::of_texts(inputs))
        .with("github", github);
    Frame {
        env: step.env.clone(),
        deadline: step.deadline,
        lineage: step.lineage.clone(),
        ..Frame::new(action.file.clone(), origin, scope)
    }
}
