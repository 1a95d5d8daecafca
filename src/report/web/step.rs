//! One step as the run's page shows it.

use anyhow::Result;
use bytesize::ByteSize;
use fs_err as fs;

use super::artifacts::Artifacts;
use super::excerpt::{Excerpt, Extent};
use super::frame::percent;
use super::site::{Audience, ReportFolder};
use super::step_place::StepPlace;
use crate::model::{Grade, Outcome, Run, RunStatus, State, StepRecord};
use crate::text;

pub struct StepDetails {
    pub anchor: String,
    /// With that of any job before it.
    pub label: String,
    /// Without, for a place under its job.
    pub name: String,
    pub is_in_job: bool,
    pub status: RunStatus,
    pub headline: String,
    /// What more there is to say of the outcome.
    pub detail: Option<String>,
    pub command: Option<String>,
    /// The page of the run that a reused step came from.
    pub origin: Option<String>,
    pub went_wrong: bool,
    /// `None` unless it was started.
    pub bar: Option<Bar>,
    pub log: Option<LogExcerpt>,
    pub artifacts: Artifacts,
}

/// The step's stretch of the timeline.
pub struct Bar {
    pub took: String,
    pub start: String,
    pub width: String,
}

pub struct LogExcerpt {
    pub excerpt: Excerpt,
    pub link: String,
    pub size: ByteSize,
}

impl StepDetails {
    /// The step without its log and artifacts.
    pub fn new(place: &StepPlace<'_>) -> Self {
        let (StepPlace { site, run, .. }, step) = (place, place.step());
        let outcome =
            if run.running { step.outcome.as_ref() } else { Some(step.outcome_or_interrupted()) };
        let (status, headline) = match outcome {
            None if step.started => (RunStatus::Running, "running".to_owned()),
            None => (RunStatus::Nothing, "waiting".to_owned()),
            Some(outcome) => (status(run, step, outcome), outcome.headline()),
        };
        let origin = match outcome {
            Some(Outcome::Reused { from }) => site.link(&Run::page(&run.repo, from.run)),
            _ => None,
        };
        let whole = run.elapsed().max(step.offset + step.duration);
        let duration =
            if outcome.is_none() { whole.saturating_sub(step.offset) } else { step.duration };
        Self {
            anchor: format!("s{}", place.id.number()),
            label: text::printable(&run.full_label(place.id)).into_owned(),
            name: text::printable(&step.label).into_owned(),
            is_in_job: step.job.is_some(),
            status,
            detail: outcome
                .and_then(|outcome| detail(site, outcome))
                .filter(|more| *more != headline),
            headline,
            command: step.command.clone().filter(|_| site.audience == Audience::Owner),
            origin,
            // A job's step that went wrong speaks for it.
            went_wrong: step.went_wrong()
                && !(step.is_job
                    && run.steps.iter().any(|it| it.job == Some(place.id) && it.went_wrong())),
            bar: step.started.then(|| Bar {
                took: text::precise_duration(duration),
                start: percent(step.offset, whole),
                width: percent(duration, whole),
            }),
            log: None,
            artifacts: Artifacts::default(),
        }
    }

    /// The step with its log and artifacts, which this puts on the site.
    pub fn publish(place: &StepPlace<'_>) -> Result<Self> {
        let log = publish_log(place)?;
        Ok(Self { log, artifacts: Artifacts::publish(place)?, ..Self::new(place) })
    }
}

fn publish_log(place: &StepPlace<'_>) -> Result<Option<LogExcerpt>> {
    let (site, source, page) = (place.site, place.folder.step_log(place.id), place.log_page());
    if !source.symlink_metadata().is_ok_and(|log| log.is_file()) {
        return Ok(None);
    }
    match &site.mask {
        None => site.import(&source, &page)?,
        Some(mask) => site.place(&page, |path| {
            Ok(mask.copy_log(fs::File::open(&source)?, &mut fs::File::create(path)?)?)
        })?,
    }
    let is_central = place.step().went_wrong() || place.run.steps.len() == 1;
    let copy = site.path(&page);
    Ok(Some(LogExcerpt {
        excerpt: Excerpt::of(&copy, if is_central { Extent::LONG } else { Extent::SHORT })?,
        link: text::url_path(&page),
        size: ByteSize(fs::metadata(copy)?.len()),
    }))
}

fn status(run: &Run, step: &StepRecord, outcome: &Outcome) -> RunStatus {
    match run.policy.grade(step.kind, outcome) {
        Grade::Pass => RunStatus::Ended(State::Success),
        Grade::Skip => RunStatus::Nothing,
        Grade::Warn => RunStatus::Warning,
        Grade::Fail if run.status() == RunStatus::Ended(State::Error) => {
            RunStatus::Ended(State::Error)
        }
        Grade::Fail => RunStatus::Ended(State::Failure),
    }
}

fn detail(site: &ReportFolder<'_>, outcome: &Outcome) -> Option<String> {
    match (&site.mask, outcome) {
        (None, _) => Some(outcome.to_string()),
        // These speak of the project. The rest speak of the machine, and may name users and hosts.
        (
            Some(mask),
            Outcome::Note { .. }
            | Outcome::Skipped { .. }
            | Outcome::Blocked { .. }
            | Outcome::Rejected { .. }
            | Outcome::BrokenSetup { .. }
            | Outcome::InvalidWorkflow { .. }
            | Outcome::CannotRun { .. }
            | Outcome::LeftOut { .. },
        ) => Some(mask.apply(&outcome.to_string())),
        _ => None,
    }
}
