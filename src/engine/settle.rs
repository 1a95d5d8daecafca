//! A commit run's entry in the journal, from its opening to the last four writes.
//! Recovery after a crash makes them through the same code.

use anyhow::{Context, Result};
use fs_err as fs;

use super::recorder::Recorder;
use super::{Engine, Project, history};
use crate::model::{Destination, Event, Occasion, Recheck, Retry, Run, Sha, Status, Verdict};
use crate::store::RepoStore;
use crate::store::journal::Entry;
use crate::store::results::Row;
use crate::sys::files::Durability;
use crate::sys::{Token, test_hooks};
use crate::{exec, text};

impl Engine<'_> {
    /// From here on, a process that finds the run cut off will settle it.
    pub(super) fn open_entry(
        &self,
        project: &Project<'_>,
        recorder: &Recorder<'_>,
        token: &Token,
    ) -> Result<Entry> {
        let run = recorder.run();
        let entry = Entry::new(run.clone(), token.clone(), self.destination(project, Some(run)));
        fs::write(recorder.folder().token_file(), serde_json::to_vec(&entry.token)?)?;
        self.store.journal().save(&entry)?;
        test_hooks::crash_point("journal");
        self.or_warn("could not clear the problem", project.records.note_refusal(None));
        self.or_warn(
            "could not update the queue",
            self.store.leave_queue(&entry.run.repo, &entry.run.subject),
        );
        Ok(entry)
    }

    pub(super) fn context_of<'a>(&'a self, project: &Project<'a>) -> &'a str {
        project.repo.map_or(&*self.config.context.0, |repo| self.config.context_of(repo))
    }

    /// Shows the run as pending, which its entry has promised to finish.
    pub(super) fn show_as_running(&self, entry: &Entry) {
        self.or_warn("could not update the queue", self.take_over_announcement(entry));
        self.post_pending(entry, |destination| vec![destination.pending()]);
        test_hooks::crash_point("pending");
    }

    /// With no run, it is for a commit that waits for one.
    pub(super) fn destination(
        &self,
        project: &Project<'_>,
        run: Option<&Run>,
    ) -> Option<Destination> {
        let (context, is_deploy) =
            (self.context_of(project), run.is_some_and(|it| it.subject.is_deploy()));
        Some(Destination {
            slug: project.slug.clone().filter(|_| run.map_or(self.posts, |run| run.posts))?,
            context: if is_deploy {
                Destination::deploy_context(context)
            } else {
                context.to_owned()
            },
            has_deploys: project.repo.is_some_and(|repo| repo.deploy.is_some()),
            step_statuses: project.repo.is_some_and(|repo| repo.step_statuses),
            target_url: run.and_then(|run| self.link_to(run)),
            is_by_hand: project.repo.is_none(),
        })
    }

    /// The run's page on the published site.
    pub(super) fn link_to(&self, run: &Run) -> Option<String> {
        Some(self.config.site_of(&run.repo)?.url.join(&Run::page(&run.repo, run.id)))
    }

    /// The statuses of a run other than the one that `to` was made for, each linked to its own page.
    pub(super) fn linked_verdicts(&self, to: &Destination, run: &Run) -> Vec<Status> {
        Destination { target_url: self.link_to(run), ..to.clone() }.verdicts(run)
    }

    /// Records the run, posts its verdict and closes its entry. Each part can be done twice.
    pub(super) fn settle(&self, entry: &mut Entry, mut run: Run, is_live: bool) -> Result<Run> {
        let records = self.store.repo(&run.repo);
        let source = match self.record(&records, entry.sha(), &mut run) {
            Ok(source) => source,
            Err(error) => {
                // The entry stays open for a later try. Until then, pending would block merges.
                if is_live {
                    run.halt("local-ci", &exec::machine_fault(&error));
                    run.verdict = Some(Verdict::of(&run));
                    self.post_pending(entry, |destination| destination.verdicts(&run));
                }
                return Err(error.context("could not record the verdict"));
            }
        };
        test_hooks::crash_point("row");
        self.listener.hear(Event::Recorded(&run));
        let statuses =
            entry.destination.as_ref().map_or_else(Vec::new, |destination| match &source {
                VerdictSource::Own => destination.verdicts(&run),
                // It posted no pending, so GitHub still shows that verdict.
                VerdictSource::Earlier(_)
                    if run.recheck == Some(Recheck::Follow) && run.was_cut_short() =>
                {
                    Vec::new()
                }
                VerdictSource::Earlier(row) => {
                    self.earlier_statuses(destination, &records, row, &run)
                }
                VerdictSource::Deploy(shown) => self.linked_verdicts(destination, shown),
                VerdictSource::Later => Vec::new(),
            });
        if let VerdictSource::Earlier(row) = &source {
            self.progress(&format!(
                "{}: {} keeps its earlier verdict, {}",
                run.repo,
                run.subject.short(),
                row.state
            ));
        }
        if matches!(source, VerdictSource::Own | VerdictSource::Deploy(_))
            && entry.destination.is_none()
            && !run.status().is_green()
        {
            self.store.open_outbox()?.withdraw_green(&run)?;
        }
        self.post_verdict(entry, statuses)?;
        Ok(run)
    }

    fn record(&self, records: &RepoStore, sha: &Sha, run: &mut Run) -> Result<VerdictSource> {
        let folder = records.run(run.id);
        if run.verdict.is_none() {
            let save = |run: &mut Run| {
                run.verdict = Some(Verdict::of(run));
                folder.save(run, Durability::Synced)
            };
            fs::create_dir_all(folder.path())?;
            if let Err(error) = folder.write_whole_log(run, sha).and_then(|()| save(run)) {
                self.store.release_reserve();
                let _ = fs::remove_file(folder.whole_log(sha));
                run.halt("local-ci", &exec::machine_fault(&error));
                save(run)?;
                self.or_warn("could not write the log", folder.write_summary_log(run, sha));
            }
        }
        test_hooks::crash_point("record");
        if run.subject.is_deploy() {
            return Ok(VerdictSource::Deploy(Box::new(self.record_deploy(records, run)?)));
        }
        self.record_verdict(records, sha, run)
    }

    fn record_verdict(&self, records: &RepoStore, sha: &Sha, run: &Run) -> Result<VerdictSource> {
        let folder = records.run(run.id);
        let mut rows = records.results().attempts_of(sha)?;
        let source = VerdictSource::of(run, records, &rows);
        if matches!(source, VerdictSource::Own)
            && rows.first().and_then(|row| row.run) != Some(run.id)
        {
            let row = Row {
                time: run.ended(),
                state: run.verdict.as_ref().context("a recorded run has a verdict")?.state,
                duration: run.duration,
                reference: run.subject.reference.clone(),
                log: folder.whole_log(sha),
                sha: sha.clone(),
                run: Some(run.id),
            };
            records.results().append(&row).or_else(|_| {
                self.store.release_reserve();
                records.results().append(&row)
            })?;
            rows.insert(0, row);
        }
        if matches!(source, VerdictSource::Own) {
            self.or_warn("could not make a notice", self.notice_verdict(records, run, &rows));
        }
        // The rows as they are now may hold a named branch's red, which this run cannot cover.
        let standing = match source {
            VerdictSource::Later => None,
            _ => records.verdict_among(&rows).filter(|row| row.run != Some(run.id)),
        };
        let source = standing.map_or(source, VerdictSource::Earlier);
        let shown = match &source {
            VerdictSource::Own => Some(run.id),
            VerdictSource::Earlier(row) => row.run,
            VerdictSource::Later | VerdictSource::Deploy(_) => None,
        };
        if let Some(id) = shown {
            self.or_warn(
                "could not link the log",
                records.point_log(&run.subject, &records.run(id)),
            );
        }
        Ok(source)
    }

    /// The earlier verdict again, and an end to any step status that only the rerun had.
    fn earlier_statuses(
        &self,
        to: &Destination,
        records: &RepoStore,
        row: &Row,
        rerun: &Run,
    ) -> Vec<Status> {
        let earlier = records.record_of(row);
        let target_url = earlier.as_ref().and_then(|run| self.link_to(run));
        let earlier = earlier.unwrap_or_else(|| {
            let summary = format!("{} in {}", row.state, text::duration(row.duration));
            let verdict = Verdict { state: row.state, retry: Retry::Never, summary };
            Run { steps: Vec::new(), verdict: Some(verdict), ..rerun.clone() }
        });
        let mut statuses = Destination { target_url, ..to.clone() }.verdicts(&earlier);
        let mut own = to.verdicts(rerun);
        own.retain(|status| !statuses.iter().any(|earlier| earlier.shares_context_with(status)));
        statuses.extend(own);
        statuses
    }
}

/// Whose verdict the commit has once a run is recorded.
enum VerdictSource {
    Own,
    /// This verdict stands: the run was cut short and has learnt nothing, or it ranks lower.
    Earlier(Row),
    /// The run is being recovered late, and a newer one has spoken.
    Later,
    /// The run is no check. The status of the commit's deploys shows this one.
    Deploy(Box<Run>),
}

impl VerdictSource {
    fn of(run: &Run, records: &RepoStore, rows: &[Row]) -> Self {
        let Some(latest) = rows.first() else { return Self::Own };
        // A verdict that was never to be posted cannot finish a pending status.
        let may_stand =
            || !run.posts || records.record_of(latest).is_none_or(|earlier| earlier.posts);
        let is_final = || {
            let own = records.answering(&Occasion::of(&run.subject), rows);
            !own.is_empty()
                && matches!(history::next_try(records, &own), Retry::Never | Retry::OnceConfigured)
        };
        let gives_way =
            run.was_cut_short() && is_final() || records.outranks(rows, run.subject.trigger());
        match latest.run {
            Some(id) if id == run.id => Self::Own,
            Some(id) if id > run.id => Self::Later,
            _ if gives_way && may_stand() => Self::Earlier(latest.clone()),
            _ => Self::Own,
        }
    }
}
