//! From a step in a file to what it is to do, or to the reason why it does nothing.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::frame::{Frame, Texts};
use super::ready;
use super::runner::{JobRunner, Prepared, Work};
use super::shell::ScriptShell;
use crate::model::Outcome;
use crate::sys::deadline::Deadline;
use crate::sys::{copy, files};
use crate::text;
use crate::workflow::action::{Action, MOST_DEPTH, Root, Runtime};
use crate::workflow::expression::{Course, Scope};
use crate::workflow::filling::{condition_at, switch_at, texts_at, value_at};
use crate::workflow::stand_ins::Inputs;
use crate::workflow::uses::{self, Target};
use crate::workflow::yaml::Node;
use crate::workflow::{Mistake, survey};

const LONGEST_NAME: usize = 100;

pub fn name_of(step: &Node, scope: &Scope) -> String {
    let given = value_at(step, "name", scope).unwrap_or_default().to_string();
    let work = step.get("run").or(step.get("uses")).map(Node::text).unwrap_or_default();
    match given.trim() {
        "" => format!(
            "Run {}",
            text::shorten(work.trim_start().lines().next().unwrap_or_default(), LONGEST_NAME)
        ),
        given => given.to_owned(),
    }
}

impl JobRunner<'_> {
    /// The error is the outcome of a step that does not run. `stage` is `pre` or `main`.
    pub fn prepare(
        &mut self,
        frame: &Frame,
        place: usize,
        step: &Node,
        stage: &'static str,
    ) -> Result<Prepared, Outcome> {
        let invalid = |mistake: Mistake| mistake.in_file(&frame.file);
        let (mut env, before) = (frame.env.clone(), self.scope(frame, &frame.env));
        env.extend(texts_at(step, "env", &before).map_err(invalid)?);
        let id = step.get("id").map_or_else(|| format!("__step{place}"), Node::text);
        let scope = self
            .scope(frame, &env)
            .with("github", before.context("github").with("action", id.as_str().into()));
        if stage == "main" && condition_at(step, "if", &scope).map_err(invalid)? != Some(true) {
            return Err(match scope.course {
                Course::Success => Outcome::Skipped { reason: "its `if` is false".to_owned() },
                _ => Outcome::Blocked { reason: "an earlier step did not succeed".to_owned() },
            });
        }
        let uses = step.get("uses").map(Node::text);
        let target = uses.as_deref().map(Target::of);
        if let Some(Target::Hosted(service)) = target {
            return Err(Outcome::Skipped { reason: format!("it only serves {service}") });
        }
        let lacking = survey::lacking_in_step(step, target.as_ref(), &scope, &self.job.secrets);
        survey::cannot_run(lacking, &self.job.skip).map_or(Ok(()), Err)?;
        let given = texts_at(step, "with", &scope).map_err(invalid)?;
        let work = match target {
            None => self.script(frame, step, &scope).map_err(invalid)?,
            Some(Target::StandIn(stand_in, reference)) => {
                Work::StandIn(stand_in, Inputs::new(given, &reference))
            }
            Some(target) => {
                self.action(frame, &target, &uses.unwrap_or_default(), given, &scope, stage)?
            }
        };
        Ok(Prepared {
            name: name_of(step, &scope),
            lineage: [&frame.lineage[..], &[place]].concat(),
            deadline: Deadline::first([
                ready::deadline_of(step, &scope).map_err(invalid)?,
                frame.deadline,
            ]),
            may_fail: switch_at(step, "continue-on-error", &scope)
                .map_err(invalid)?
                .unwrap_or(false),
            env,
            scope,
            work,
        })
    }

    fn script(&self, frame: &Frame, step: &Node, scope: &Scope) -> Result<Work, Mistake> {
        let defaults =
            [&self.job.job.keys, &self.job.workflow.keys].map(|it| it.get("defaults")?.get("run"));
        let setting = |key: &str| {
            let mut values = [step]
                .into_iter()
                .chain(defaults.into_iter().flatten().filter(|_| frame.is_the_jobs()))
                .map(|it| value_at(it, key, scope).map(|it| it.to_string()));
            values
                .find(|it| it.as_ref().map_or(true, |it| !it.is_empty()))
                .unwrap_or(Ok(String::new()))
        };
        let shell =
            ScriptShell::named(&setting("shell")?).or_else(|what| Mistake::at(step.line, what))?;
        Ok(Work::Script {
            text: value_at(step, "run", scope)?.to_string(),
            shell,
            dir: setting("working-directory")?,
        })
    }

    fn action(
        &mut self,
        frame: &Frame,
        target: &Target,
        uses: &str,
        given: Texts,
        scope: &Scope,
        stage: &'static str,
    ) -> Result<Work, Outcome> {
        let Some((root, path)) =
            target.locate(&self.job.supplies.library, frame.origin.as_ref())?
        else {
            return Err(self.lacking(uses.to_owned()));
        };
        if frame.lineage.len() >= MOST_DEPTH {
            return Err(Outcome::Rejected {
                cause: format!("composite actions are nested over {MOST_DEPTH} deep"),
            });
        }
        let action = Action::load(
            &root,
            &self.files_of(&root).map_err(|it| files::machine_fault(&it))?,
            path,
        )?;
        if action.runtime == Runtime::Docker {
            return Err(self.lacking(uses::docker_action(uses)));
        }
        Ok(Work::Action {
            inputs: action.inputs(given, scope)?,
            action: Arc::new(action),
            root,
            stage,
        })
    }

    /// An action may write to its own folder, so the job has a copy.
    fn files_of(&mut self, root: &Root) -> Result<PathBuf> {
        let source = match root {
            Root::Workspace => return Ok(self.places.workspace.clone()),
            Root::OwnCommit => PathBuf::new(),
            Root::Remote(repo) => repo.dir.clone(),
        };
        if let Some(copy) = self.copies.get(&source) {
            return Ok(copy.clone());
        }
        let copy = self.places.scratch.join(format!("action-{}", self.copies.len() + 1));
        fs_err::create_dir(&copy)?;
        match root {
            Root::Remote(_) => copy::tree(&source, &copy)?,
            _ => self.machine.export_commit(&copy)?,
        }
        self.copies.insert(source, copy.clone());
        Ok(copy)
    }
}
