//! This machine, as one job sees it: a seat with a workspace, a home, and the run's record.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender, SyncSender};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use fs_err as fs;

use crate::config::values::PathGlobs;
use crate::error;
use crate::exec::{self, Detached, Ending, Launcher, SecretMask, Sequence, Setting};
use crate::model::{Artifact, ArtifactAction, Command, Outcome, Sha, StepId};
use crate::store::caches::WorkspaceId;
use crate::store::{RepoStore, RunFolder};
use crate::sys::deadline::Deadline;
use crate::sys::{files, interrupt, paths};
use crate::workflow::commands::Requests;
use crate::workflow::{CheckoutRequest, Homes, JobEnding, Machine, Places, ReadyJob};
use crate::workspace::{self, Brought, CommitSource, Extent, Fetched, JobFolder, cargo};

/// All the jobs of a seat have this step's cache folder, which a sandbox lets them see. It holds
/// their home, whose path must stay the same for Cargo to stay warm.
const SCRATCH: &str = "workflow jobs";
const SUMMARY: &str = "summary.md";

/// What all the jobs of a run share.
pub struct Workshop<'a> {
    pub records: &'a RepoStore,
    pub folder: RunFolder,
    pub source: &'a CommitSource,
    pub fetched: &'a Fetched,
    /// The repo's `cache`.
    pub cache: PathGlobs,
    pub first_seat: WorkspaceId,
    /// A workspace that is a fresh clone already, until a job takes it.
    pub clean_seat: Mutex<Option<(WorkspaceId, Brought)>>,
    pub launcher: &'a Launcher,
    pub homes: Homes,
    pub mask: &'a SecretMask,
    /// That of the whole run.
    pub deadline: Option<Deadline>,
    pub step_timeout: Option<Duration>,
    pub most_at_once: usize,
    /// A fault of one job's, which ends the others too.
    pub fault: OnceLock<Outcome>,
}

/// What a job's thread has to say to the one that keeps the record.
pub enum JobReport {
    /// The job with this row has another step. With no outcome, it starts now.
    Step {
        job: StepId,
        name: String,
        script: Option<String>,
        outcome: Option<Outcome>,
        reply: Sender<StepId>,
    },
    Output(Vec<u8>),
    StepEnded(StepId, Ending),
    /// By its number on the board.
    JobEnded(usize, JobEnding),
}

/// One job's place in the run.
pub struct Assignment<'a> {
    pub number: usize,
    pub row: StepId,
    pub cancellation: &'a OnceLock<Outcome>,
    pub reports: SyncSender<JobReport>,
}

struct JobMachine<'a> {
    workshop: &'a Workshop<'a>,
    assignment: &'a Assignment<'a>,
    seat: WorkspaceId,
    folder: &'a mut JobFolder,
    sequence: Sequence<'a>,
    /// The step under way, or else the job's own row.
    current: StepId,
    places: &'a Places,
    artifacts: Vec<Artifact>,
    summary: String,
}

impl Workshop<'_> {
    /// Why the run must end now, if it must.
    pub fn halt(&self) -> Option<Outcome> {
        interrupt::pending()
            .or_else(|| self.fault.get().cloned())
            .or(self.deadline.and_then(Deadline::overrun))
    }

    pub fn run(&self, task: &ReadyJob, assignment: &Assignment<'_>) -> Result<JobEnding> {
        let (seat, _taken) = self.records.take_seat(self.first_seat)?;
        let _in_use = self.records.lane_folder(seat).start_using()?;
        let (mut folder, scratch) =
            (JobFolder::open(self.records, seat)?, self.records.step_cache(seat, SCRATCH));
        let scratch = paths::real(&scratch);
        files::discard(&scratch)?;
        let environment = self.homes.furnish(&scratch)?;
        cargo::keep_target_apart(folder.path(), &environment)?;
        let places = Places {
            workspace: folder.path().to_owned(),
            scratch: scratch.clone(),
            search_path: environment.get("PATH").unwrap_or_default().to_string_lossy().into_owned(),
            is_wrapped: !self.launcher.shell.wrapper.is_empty(),
        };
        [places.temp(), places.tool_cache()].into_iter().try_for_each(fs::create_dir)?;
        let launcher =
            &self.launcher.for_job(u16::try_from(assignment.number + 1)?, environment, seat);
        let setting = Setting {
            folder: &self.folder,
            launcher,
            mask: self.mask,
            detached: Detached::Stopped,
        };
        let (sequence, current) = (Sequence::new(setting, SCRATCH)?, assignment.row);
        sequence.open_step(current)?;
        let mut machine = JobMachine {
            workshop: self,
            assignment,
            seat,
            folder: &mut folder,
            sequence,
            current,
            places: &places,
            artifacts: Vec::new(),
            summary: String::new(),
        };
        let ending = task.run(&mut machine, &places);
        drop(machine);
        // Its scripts may hold secrets.
        files::discard(&scratch)?;
        ending
    }

    fn clean(&self, seat: WorkspaceId, sha: &Sha, extent: Extent) -> Result<()> {
        let ready = self
            .clean_seat
            .lock()
            .ok()
            .and_then(|mut clean| clean.take_if(|(own, _)| *own == seat));
        if ready
            .is_some_and(|(_, brought)| brought.is_as(extent) && *sha == self.fetched.commit.sha)
        {
            return Ok(());
        }
        self.source.clean_workspace(self.fetched, sha, seat, extent)?.bring_back_caches(&self.cache)
    }
}

impl JobMachine<'_> {
    /// `None` if there is no such ref.
    fn bring(
        &mut self,
        CheckoutRequest { place, other, name, branch, extent }: &CheckoutRequest,
    ) -> Result<Option<Sha>> {
        let (workshop @ Workshop { source, fetched, .. }, seat) = (self.workshop, self.seat);
        if let Some(other) = other {
            return source.clone_other(
                other,
                name,
                *extent,
                [&self.folder.make_room(place)?, &self.places.scratch],
            );
        }
        let found = if name.is_empty() {
            Some(fetched.commit.sha.clone())
        } else {
            source.find_for_job(fetched, name)?
        };
        let Some(sha) = found else { return Ok(None) };
        if self.folder.has_checkout() {
            source.clone_for_job(
                fetched,
                &sha,
                *extent,
                [&self.folder.make_room(place)?, &self.places.scratch],
            )?;
        } else {
            self.folder.check_out(place, || workshop.clean(seat, &sha, *extent))?;
        }
        branch.iter().try_for_each(|it| {
            workspace::put_on_branch(&self.folder.path().join(place), it, &sha)
        })?;
        Ok(Some(sha))
    }

    fn keep_summary(&mut self) -> Result<()> {
        let (mut markdown, file) =
            (std::mem::take(&mut self.summary), self.output_folder().join(SUMMARY));
        self.workshop.mask.hide(&mut markdown);
        files::create_parent(&file)?;
        files::write_atomic(&file, markdown.as_bytes(), files::Durability::Cached)?;
        let (name, path) = ("Summary".to_owned(), SUMMARY.to_owned());
        self.mark(Artifact { name, path, action: ArtifactAction::View, marked: true });
        Ok(())
    }

    fn report(&self, report: JobReport) -> Result<()> {
        self.assignment.reports.send(report).ok().context("the run's record is closed")
    }

    fn add_step(
        &self,
        name: &str,
        script: Option<&str>,
        outcome: Option<Outcome>,
    ) -> Result<StepId> {
        let ((reply, id), job) = (mpsc::channel(), self.assignment.row);
        self.report(JobReport::Step {
            job,
            name: name.to_owned(),
            script: script.map(String::from),
            outcome,
            reply,
        })?;
        id.recv().context("the run's record is closed")
    }
}

impl Machine for JobMachine<'_> {
    fn pass_over(&mut self, name: &str, outcome: Outcome) -> Result<()> {
        self.add_step(name, None, Some(outcome)).map(drop)
    }

    fn begin_step(&mut self, name: &str, script: Option<&str>) -> Result<()> {
        self.current = self.add_step(name, script, None)?;
        self.sequence.open_step(self.current)
    }

    fn run(
        &mut self,
        command: Command,
        deadline: Option<Deadline>,
        is_cancellable: bool,
    ) -> Result<(Outcome, Requests)> {
        let (workshop, Assignment { cancellation, reports, .. }) = (self.workshop, self.assignment);
        let deadline =
            Deadline::first([deadline, workshop.deadline, Deadline::after(workshop.step_timeout)]);
        let halt =
            || workshop.halt().or_else(|| cancellation.get().filter(|_| is_cancellable).cloned());
        // The output of jobs that run side by side is shown only when each step has ended.
        let mut echo = |bytes: &[u8]| {
            if workshop.most_at_once == 1 {
                let _ = reports.send(JobReport::Output(bytes.to_vec()));
            }
        };
        let (ending, requests) =
            self.sequence.run(self.current, command, deadline, &halt, &mut echo)?;
        self.artifacts.retain(|own| !ending.artifacts.contains(own));
        self.artifacts.extend(ending.artifacts);
        Ok((ending.outcome, requests))
    }

    fn check_out(&mut self, request: &CheckoutRequest) -> Result<Sha, Outcome> {
        let found = self.bring(request).map_err(|error| {
            interrupt::pending().unwrap_or_else(|| match &request.other {
                Some(other) => {
                    let name = other.url.splitn(4, '/').last().unwrap_or_default();
                    Outcome::Unavailable {
                        what: format!("could not fetch {name}"),
                        cause: error::explain(&error),
                    }
                }
                None => exec::checkout_fault(&error, &[self.folder.path()]),
            })
        });
        found?.ok_or_else(|| Outcome::Rejected {
            cause: format!("there is no branch or tag `{}`", request.name),
        })
    }

    fn export_commit(&self, to: &Path) -> Result<()> {
        self.workshop.source.git().export(&self.workshop.fetched.commit.sha, to)
    }

    fn note(&mut self, words: &str) -> Result<()> {
        self.sequence.note(self.current, words)
    }

    fn print(&mut self, output: &[u8]) -> Result<()> {
        self.sequence.print(self.current, output)
    }

    fn output_folder(&self) -> PathBuf {
        self.workshop.folder.step_output(self.current)
    }

    fn mark(&mut self, artifact: Artifact) {
        self.artifacts.push(artifact);
    }

    fn add_to_summary(&mut self, markdown: &str) {
        self.summary.push_str(markdown);
    }

    fn end_step(&mut self, outcome: Outcome) -> Result<()> {
        if !self.summary.is_empty() {
            self.keep_summary()?;
        }
        if matches!(outcome, Outcome::Fault { .. }) {
            let _ = self.workshop.fault.set(outcome.clone());
        }
        let step = std::mem::replace(&mut self.current, self.assignment.row);
        let artifacts = std::mem::take(&mut self.artifacts);
        self.report(JobReport::StepEnded(step, Ending { outcome, artifacts }))
    }

    fn halt(&self) -> Option<Outcome> {
        self.workshop.halt()
    }

    fn cancellation(&self) -> Option<Outcome> {
        self.assignment.cancellation.get().cloned()
    }
}
