//! One step as the run's page shows it.

use anyhow::Result;
use bytesize::ByteSize;
use fs_err as fs;

use super::artifacts::Artifacts;
use super::excerpt::{Excerpt, Limits};
use super::frame::{Frame, percent};
use super::site::{Audience, Site};
use crate::model::{Grade, Outcome, Run, Standing, StepRecord};
use crate::store::RunFolder;
use crate::text;

/// Where a step's files are in the records, and where they go on the site.
pub struct Place<'a> {
    pub site: &'a Site<'a>,
    pub folder: &'a RunFolder,
    pub run: &'a Run,
    pub index: usize,
}

pub struct StepView {
    pub anchor: String,
    pub label: String,
    pub standing: Standing,
    pub headline: String,
    /// What more there is to say of the outcome.
    pub detail: Option<String>,
    pub command: Option<String>,
    /// The page of the run that a reused step came from.
    pub origin: Option<String>,
    pub went_wrong: bool,
    /// `None` unless it was started.
    pub bar: Option<Bar>,
    pub log: Option<Log>,
    pub artifacts: Artifacts,
}

/// The step's stretch of the timeline.
pub struct Bar {
    pub took: String,
    pub start: String,
    pub width: String,
}

pub struct Log {
    pub excerpt: Excerpt,
    pub link: String,
    pub size: ByteSize,
}

impl Place<'_> {
    pub fn step(&self) -> &StepRecord {
        &self.run.steps[self.index]
    }

    /// The folder with all that `prune` takes from a run.
    pub fn bulk_of(run: &Run) -> String {
        format!("{}/runs/{}/steps", run.repo, run.id)
    }

    pub fn page(&self, name: &str) -> String {
        format!("{}/{}/{name}", Self::bulk_of(self.run), self.index + 1)
    }

    /// Every server and browser takes `.txt` as text, whatever is in it.
    pub fn log_page(&self) -> String {
        self.page("log.txt")
    }

    pub fn frame(&self, page: &str, name: &str) -> Frame {
        let Run { repo, id, .. } = self.run;
        let frame = Frame::new(self.site, page, &format!("{name} · {repo} run {id}"));
        frame.under_run(repo, *id).under(name, page)
    }
}

impl StepView {
    /// The step without its log and artifacts.
    pub fn new(place: &Place<'_>) -> Self {
        let (Place { site, run, .. }, step) = (place, place.step());
        let outcome =
            if run.running { step.outcome.as_ref() } else { Some(step.outcome_or_interrupted()) };
        let (standing, headline) = match outcome {
            None if step.started => (Standing::Running, "running".to_owned()),
            None => (Standing::Nothing, "waiting".to_owned()),
            Some(outcome) => (standing(run, step, outcome), outcome.headline()),
        };
        let origin = match outcome {
            Some(Outcome::Reused { from }) => site.link(&Run::page(&run.repo, from.run)),
            _ => None,
        };
        let whole = run.elapsed().max(step.offset + step.duration);
        let duration =
            if outcome.is_none() { whole.saturating_sub(step.offset) } else { step.duration };
        Self {
            anchor: format!("s{}", place.index + 1),
            label: text::printable(&step.label).into_owned(),
            standing,
            detail: outcome
                .and_then(|outcome| detail(site, outcome))
                .filter(|more| *more != headline),
            headline,
            command: step.command.clone().filter(|_| site.audience == Audience::Owner),
            origin,
            went_wrong: step.went_wrong(),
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
    pub fn publish(place: &Place<'_>) -> Result<Self> {
        let log = publish_log(place)?;
        Ok(Self { log, artifacts: Artifacts::publish(place)?, ..Self::new(place) })
    }
}

fn publish_log(place: &Place<'_>) -> Result<Option<Log>> {
    let (site, source, page) = (place.site, place.folder.step_log(place.index), place.log_page());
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
    Ok(Some(Log {
        excerpt: Excerpt::of(&copy, if is_central { Limits::LONG } else { Limits::SHORT })?,
        link: text::url_path(&page),
        size: ByteSize(fs::metadata(copy)?.len()),
    }))
}

fn standing(run: &Run, step: &StepRecord, outcome: &Outcome) -> Standing {
    match run.policy.grade(step.kind, outcome) {
        Grade::Pass => Standing::Success,
        Grade::Skip => Standing::Nothing,
        Grade::Warn => Standing::Warning,
        Grade::Fail if run.standing() == Standing::Error => Standing::Error,
        Grade::Fail => Standing::Failure,
    }
}

fn detail(site: &Site<'_>, outcome: &Outcome) -> Option<String> {
    match (&site.mask, outcome) {
        (None, _) => Some(outcome.to_string()),
        // These speak of the project. The rest speak of the machine, and may name users and hosts.
        (
            Some(mask),
            Outcome::Note { .. }
            | Outcome::Skipped { .. }
            | Outcome::Blocked { .. }
            | Outcome::Rejected { .. }
            | Outcome::BrokenSetup { .. },
        ) => Some(mask.apply(&outcome.to_string())),
        _ => None,
    }
}
