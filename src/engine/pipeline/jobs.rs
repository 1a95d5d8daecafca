//! The part of a run that its workflows make.

use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result};

use super::{Attempt, Stopped, files};
use crate::config::Repo;
use crate::engine::reuse::Reach;
use crate::engine::step_statuses::StepStatuses;
use crate::engine::workflows::{self, Chosen, Dispatcher, Workshop};
use crate::exec::Launcher;
use crate::exec::schedule::Overlap;
use crate::git::{Checkout, Git};
use crate::model::Outcome;
use crate::store::caches::{Lane, WorkspaceId};
use crate::sys::deadline::Deadline;
use crate::sys::parallel;
use crate::workflow::{Change, Homes, Supplies};
use crate::workspace::{Brought, CommitSource, Fetched};

impl Attempt<'_> {
    /// `commit` is `None` for a folder of the user's.
    pub(super) fn change(&self, commit: Option<&(CommitSource, Fetched)>) -> Result<Change> {
        let (project, subject) = (self.target.project, self.recorder.run().subject.clone());
        self.engine.with_pull_details(match commit {
            None => project.change_in(Checkout::around(&self.top())?.as_ref())?,
            Some((source, _)) if source.workdir().is_some() => {
                workflows::change(subject, project.slug.clone(), &source.list(true)?)
            }
            Some((_, fetched)) => workflows::change(subject, project.slug.clone(), fetched.refs()),
        })
    }

    /// `untouched` is what the checkout brought, if nothing has run since.
    pub(super) fn run_workflows(
        &mut self,
        chosen: &Chosen,
        commit: Option<(CommitSource, Fetched)>,
        untouched: Option<Brought>,
        launcher: &Launcher,
        deadline: Option<Deadline>,
    ) -> Result<(), Stopped> {
        let (target, engine) = (&self.target, self.engine);
        let (repo, own_seat) = (target.project.repo, target.workspace());
        let lane = if own_seat.lane == Lane::WorkingDir { Lane::Snapshots } else { own_seat.lane };
        let is_in_workspace = commit.as_ref().is_some_and(|(source, _)| source.workdir().is_none());
        let (settings, spare) =
            (target.settings, engine.store.shared_cache(lane).path().join(".home"));
        let (homes, found) = parallel::both(
            || {
                Homes::new(
                    &launcher.shell.environment,
                    settings,
                    &spare,
                    repo.is_some_and(|repo| repo.sudo),
                )
            },
            || {
                let (source, fetched) = self.in_a_mirror(commit).map_err(Stopped::InCheckout)?;
                let particulars = chosen.particulars(
                    &target.project.records,
                    target.reuse.recalls,
                    self.recorder.run(),
                    &source.git(),
                    &fetched,
                )?;
                Ok::<_, Stopped>((source, fetched, particulars))
            },
        );
        let (source, fetched, particulars) = found?;
        let (homes, records) = (homes?, &target.project.records);
        for credential in homes.credentials() {
            self.secrets.mask.add(credential);
        }
        let supplies = Supplies::new(
            engine.config,
            records,
            repo,
            &chosen.started.change,
            &launcher.shell.environment,
        );
        let mut board = chosen.board(repo, &self.secrets.given, particulars, supplies)?;
        let workshop = Workshop {
            records,
            folder: self.recorder.folder().clone(),
            source: &source,
            fetched: &fetched,
            cache: files::declared_paths(repo, &self.top()).0,
            first_seat: WorkspaceId { lane, ..own_seat },
            clean_seat: Mutex::new(
                untouched.filter(|_| is_in_workspace).map(|brought| (own_seat, brought)),
            ),
            launcher,
            homes,
            mask: &self.secrets.mask,
            deadline,
            step_timeout: target.limits.step_timeout,
            most_at_once: match target.limits.overlap {
                Overlap::Jobs(jobs) => jobs.get(),
                Overlap::ByKind => repo.and_then(|repo| repo.jobs).map_or(1, usize::from),
            },
            fault: OnceLock::new(),
        };
        let statuses = StepStatuses::new(engine, self.entry.as_mut());
        let halt = Dispatcher::new(
            engine,
            &mut self.recorder,
            statuses,
            &workshop,
            &mut board,
            target.limits.fail_fast,
        )
        .run()?;
        self.note_reach(chosen, board.reads_event());
        halt.map_or(Ok(()), |outcome| Err(Stopped::BetweenJobs(outcome)))
    }

    /// Notes what later runs may take from this one.
    fn note_reach(&mut self, chosen: &Chosen, reads_event: bool) {
        let run = self.recorder.run_mut();
        let was_filtered = run.judged().any(|row| row.outcome == Some(Outcome::Unaffected));
        // As by `ci skip` in a commit's message.
        let was_spared = reads_event
            && run.judged().any(|row| matches!(row.outcome, Some(Outcome::Skipped { .. })));
        run.vouches_for = (!was_spared).then(|| chosen.digest());
        run.workflow_settings = self.target.settings.map(Repo::workflow_settings);
        if let Some(tree) = self.tree_reuse.as_mut().filter(|_| was_filtered || reads_event) {
            tree.limit_to(Reach::Nothing);
        }
    }

    /// Jobs run only in workspaces of our own, so what is in a folder of the user's is brought to a mirror.
    fn in_a_mirror(
        &self,
        commit: Option<(CommitSource, Fetched)>,
    ) -> Result<(CommitSource, Fetched)> {
        let in_workdir = match commit {
            Some((source, fetched)) if source.workdir().is_none() => return Ok((source, fetched)),
            other => {
                other.map(|(source, fetched)| (source.origin().url.clone(), fetched.commit.sha))
            }
        };
        let top = self.top();
        let (checkout, origin) =
            parallel::both(|| Checkout::around(&top), || Git::at(&top).origin_in_full());
        let checkout = checkout?.context("workflows need a git checkout")?;
        let url = in_workdir
            .as_ref()
            .map(|(url, _)| url.clone())
            .filter(|url| url != "origin")
            .or(origin?);
        let records = self.target.project.records.clone();
        let mut source =
            CommitSource::of_checkout(self.engine.config, &checkout, url.as_deref(), records)
                .marked(&self.token);
        let fetched = match in_workdir {
            Some((_, sha)) => source.fetch(&sha)?,
            None => source.snapshot(self.recorder.folder().path())?,
        };
        Ok((source, fetched))
    }
}
