//! Running a JavaScript action, or a stand-in.

use std::sync::Arc;

use anyhow::Result;

use super::frame::Texts;
use super::runner::{JobRunner, Prepared, Work};
use super::shell::ScriptShell;
use crate::model::{Command, Outcome};
use crate::workflow::action::{Root, Runtime};
use crate::workflow::answers::Answers;
use crate::workflow::stand_ins::{Errand, Inputs, StandIn, Stop};

impl JobRunner<'_> {
    pub fn run_javascript(&mut self, step: &Prepared, outputs: &mut Texts) -> Result<Outcome> {
        let Work::Action { root, action, inputs, stage } = &step.work else {
            unreachable!("only an action has a program")
        };
        let (Runtime::Node(major), Some(program)) = (action.runtime, action.program(stage)) else {
            unreachable!("it has that stage")
        };
        if *stage != "post"
            && action.program("post").is_some()
            && self.posts.iter().all(|it| it.lineage != step.lineage)
        {
            self.add_post(
                step,
                Work::Action {
                    root: root.clone(),
                    action: Arc::clone(action),
                    inputs: inputs.clone(),
                    stage: "post",
                },
            );
        }
        let node = match self.job.supplies.toolchains.node_for_action(major) {
            Ok(node) => node,
            Err(outcome) => return Ok(outcome),
        };
        if node.version.major != major {
            self.machine
                .note(&format!("the action asks for Node {major}, and runs on {}", node.version))?;
        }
        let mut command = Command::new(
            [node.program, program].map(|it| it.display().to_string()),
            &self.places.workspace,
        );
        command.env.extend(inputs.iter().map(|(name, value)| {
            (format!("INPUT_{}", name.replace(' ', "_").to_uppercase()), value.clone())
        }));
        let state = self.states.get(&step.lineage).into_iter().flatten();
        command.env.extend(state.map(|(name, value)| (format!("STATE_{name}"), value.clone())));
        if let Root::Remote(repo) = root {
            command.env.insert("GITHUB_ACTION_REPOSITORY".to_owned(), repo.name.clone());
            command.env.insert("GITHUB_ACTION_REF".to_owned(), repo.reference.clone());
        }
        let exchange = self.open_exchange()?;
        self.run_command(step, command, &exchange, outputs)
    }

    pub fn run_stand_in(
        &mut self,
        step: &Prepared,
        stand_in: &StandIn,
        inputs: &Inputs,
        outputs: &mut Texts,
    ) -> Result<Outcome> {
        let mut errand = Errand {
            inputs,
            github: step.scope.context("github"),
            machine: self.machine,
            places: self.places,
            supplies: &self.job.supplies,
            answers: Answers::default(),
            script: Vec::new(),
            caches: Vec::new(),
        };
        let (done, Errand { answers, script, caches, .. }) = ((stand_in.work)(&mut errand), errand);
        let outcome = match done {
            Ok(()) => Outcome::Passed,
            Err(Stop::Step(outcome)) => outcome,
            Err(Stop::Lacking(what)) => self.lacking(what),
            Err(Stop::Machine(error)) => return self.machine.halt().ok_or(error),
        };
        if !outcome.is_clear() {
            return self.machine.note(&outcome.to_string()).map(|()| outcome);
        }
        self.take_in(answers, &step.lineage, outputs);
        for name in caches {
            self.add_post(step, Work::Save(name));
        }
        if script.is_empty() {
            return Ok(outcome);
        }
        self.run_script(
            step,
            &script.join("\n"),
            &ScriptShell::plain(),
            &self.places.workspace,
            outputs,
        )
    }

    fn add_post(&mut self, step: &Prepared, work: Work) {
        let Prepared { name, lineage, env, scope, may_fail, .. } = step;
        let (name, lineage) =
            (format!("Post {}", name.strip_prefix("Pre ").unwrap_or(name)), lineage.clone());
        self.posts.push(Prepared {
            name,
            lineage,
            env: env.clone(),
            scope: scope.clone(),
            work,
            deadline: None,
            may_fail: *may_fail,
        });
    }
}
