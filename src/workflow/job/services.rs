//! The steps that start a job's services, and those that keep their logs.

use anyhow::Result;

use super::frame::Frame;
use super::runner::JobRunner;
use crate::error;
use crate::model::Outcome;
use crate::workflow::expression::Course;
use crate::workflow::filling::value_at;
use crate::workflow::services::{ContainerRuntime, RunningServices, Service};

impl JobRunner<'_> {
    /// They last for as long as what this gives.
    pub fn start_services(&mut self, job: &mut Frame) -> Result<Option<RunningServices>> {
        let services = value_at(&self.job.job.keys, "services", &self.scope(job, &job.env))
            .map_err(|it| it.in_file(&job.file));
        let services =
            services.and_then(|it| Service::all_in(&it).map_err(|what| self.lacking(what)));
        if services.as_ref().is_ok_and(Vec::is_empty) {
            return Ok(None);
        }
        self.machine.begin_step("Start services", None)?;
        let (mut running, runtime) = (None, self.job.supplies.container_runtime());
        let outcome = match (services, runtime) {
            (Err(outcome), _) => outcome,
            (_, None) => self.lacking("docker or podman".to_owned()),
            (Ok(all), Some(runtime)) => {
                self.start_all(&all, runtime, &mut running).err().unwrap_or(Outcome::Passed)
            }
        };
        if !outcome.is_clear() {
            self.machine.note(&outcome.to_string())?;
            self.turn(job, Course::Failure, &outcome);
        }
        self.services = running.as_ref().map(RunningServices::context).unwrap_or_default();
        self.machine.end_step(outcome).map(|()| running)
    }

    fn start_all(
        &self,
        all: &[Service],
        runtime: ContainerRuntime,
        running: &mut Option<RunningServices>,
    ) -> Result<(), Outcome> {
        let stop = || self.machine.halt().or_else(|| self.new_cancellation());
        let failed = |name: &str, error: anyhow::Error| {
            stop().unwrap_or_else(|| Outcome::Unavailable {
                what: format!("the service {name} did not start"),
                cause: error::explain(&error),
            })
        };
        let is_secret = |value: &str| self.holds_secret(value);
        let prepared =
            RunningServices::prepare(&self.job.supplies.store, runtime, all, &|| stop().is_some());
        let running = running.insert(prepared.map_err(|error| failed(&all[0].id, error))?);
        all.iter().try_for_each(|it| {
            running.start(it, &is_secret).map_err(|error| failed(&it.id, error))
        })?;
        all.iter().enumerate().try_for_each(|(place, it)| {
            running.await_ready(place, &|| stop().is_some()).map_err(|error| failed(&it.id, error))
        })
    }

    pub fn keep_logs_of(&mut self, running: &RunningServices) -> Result<()> {
        for (id, container) in &running.containers {
            self.machine.begin_step(&format!("Log of the service {id}"), None)?;
            match running.log_of(container) {
                Ok(log) => self.machine.print(&log)?,
                Err(error) => self.machine.note(&error::explain(&error))?,
            }
            self.machine.end_step(Outcome::Passed)?;
        }
        Ok(())
    }
}
