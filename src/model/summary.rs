//! The few words that go with a verdict. They may be published.

use super::effect::Effect;
use super::{Outcome, PlanSource, Run, StepRecord};
use crate::text;

/// For a run that this effect decides.
pub fn of(run: &Run, effect: Effect) -> String {
    let culprits: Vec<&StepRecord> =
        run.judged().filter(|step| Effect::of_step(step) == effect).collect();
    let (first, took) = (culprits[0], text::duration(run.duration));
    match effect {
        Effect::None if run.subject.is_deploy() => {
            format!("deployed {} in {took}", run.subject.reference)
        }
        Effect::None => of_pass(run, &took),
        Effect::Cancelled | Effect::MachineBroke => format!("{} after {took}", headline(first)),
        Effect::LostItsTurn | Effect::CannotMerge => headline(first),
        Effect::AwaitsTool | Effect::LacksTool => {
            let mut missing: Vec<String> = culprits.into_iter().map(headline).collect();
            missing.dedup();
            missing.join(", ")
        }
        Effect::CodeBroke if !run.names_its_steps() => match &first.outcome {
            Some(edited @ Outcome::Edited { .. }) => edited.headline(),
            _ => format!("{} in {took}", headline(first)),
        },
        Effect::CodeBroke => of_failures(run),
        Effect::CannotRun => of_unfit_jobs(&culprits),
        _ if !run.names_its_steps()
            || matches!(first.outcome, Some(Outcome::NoWorkflow { .. })) =>
        {
            headline(first)
        }
        _ => format!("{}: {}", headline(first), first.label),
    }
}

/// For a run in which nothing went wrong, and nothing was checked.
pub fn of_idle_run(run: &Run) -> String {
    let skipped =
        run.judged().filter(|it| it.is_job && matches!(it.outcome, Some(Outcome::Skipped { .. })));
    format!("nothing to run{}{}", not_run_here(run), aside(skipped.count(), "skipped by `if`"))
}

fn headline(step: &StepRecord) -> String {
    step.outcome_or_interrupted().headline()
}

fn count(run: &Run, is_meant: fn(&Outcome) -> bool) -> usize {
    run.judged().filter(|step| is_meant(step.outcome_or_interrupted())).count()
}

/// `, 4 not run here`, or nothing if there is none.
fn aside(count: usize, words: &str) -> String {
    if count == 0 { String::new() } else { format!(", {count} {words}") }
}

fn not_run_here(run: &Run) -> String {
    match count(run, |it| matches!(it, Outcome::LeftOut { .. })) {
        1.. if run.source != PlanSource::Workflows => ", no workflow started".to_owned(),
        left_out => aside(left_out, "not run here"),
    }
}

fn of_pass(run: &Run, took: &str) -> String {
    let passed = count(run, Outcome::is_pass);
    let tolerated = count(run, |it| matches!(it, Outcome::Tolerated { .. }));
    let skipped = aside(count(run, |it| matches!(it, Outcome::Skipped { .. })), "skipped");
    let (counted, took) = match run.source {
        PlanSource::Config => ("passed".to_owned(), format!("in {took}")),
        PlanSource::Workflows if passed + tolerated == 0 => {
            let why = "no changed file matches the workflows' `paths`";
            return format!("nothing to run: {why}{}", not_run_here(run));
        }
        PlanSource::Workflows => {
            let is_passed_job =
                |it: &&StepRecord| it.is_job && it.outcome_or_interrupted().is_pass();
            let jobs = run.judged().filter(is_passed_job).count();
            let checks =
                (passed > jobs).then(|| format!(" and {}", text::count(passed - jobs, "check")));
            let (jobs, checks) = (text::count(jobs, "job"), checks.unwrap_or_default());
            let tolerated = aside(tolerated, "allowed to fail");
            let unaffected = count(run, |it| *it == Outcome::Unaffected);
            let unaffected = (unaffected > 0)
                .then(|| format!(", {} unaffected", text::count(unaffected, "workflow")));
            let rest =
                [not_run_here(run), tolerated, skipped, unaffected.unwrap_or_default()].concat();
            (format!("{jobs}{checks} passed{rest}"), format!("({took})"))
        }
        _ => (format!("{passed} passed{skipped}"), format!("in {took}{}", not_run_here(run))),
    };
    let mut origins: Vec<String> = (run.judged())
        .filter_map(|step| match &step.outcome {
            Some(Outcome::Reused { from }) => Some(from.to_string()),
            _ => None,
        })
        .collect();
    let reused = origins.len();
    origins.sort();
    origins.dedup();
    let origins = origins.join(", ");
    match reused {
        0 => format!("{counted} {took}"),
        _ if reused == passed => format!("{counted}, reused from {origins}"),
        _ => format!("{counted} {took}, {reused} reused from {origins}"),
    }
}

fn of_failures(run: &Run) -> String {
    let has_failed = |step: &&StepRecord| {
        Effect::of_step(step) < Effect::Incomplete && Effect::of_step(step) != Effect::CannotRun
    };
    let failed: Vec<&str> = run.judged().filter(has_failed).map(|step| &*step.label).collect();
    // These are the failures that no step's output explains.
    let is_spelled_out = |step: &&StepRecord| {
        matches!(step.outcome, Some(Outcome::Edited { .. } | Outcome::InvalidWorkflow { .. }))
    };
    let cause = run.judged().find(is_spelled_out).map(|step| format!(" ({})", headline(step)));
    let unfit = count(run, |it| matches!(it, Outcome::CannotRun { .. }));
    let (all, cause) = (count(run, |it| !it.is_neutral()) - unfit, cause.unwrap_or_default());
    let rest = not_run_here(run) + &aside(unfit, "cannot run here");
    format!(
        "{} of {all} failed{cause}: {}{}",
        failed.len(),
        failed.join(", "),
        rest.replacen(',', ";", 1)
    )
}

/// The end of a description may be cut, so the first job has all its words before the others count.
fn of_unfit_jobs(jobs: &[&StepRecord]) -> String {
    let (first, more) = (jobs[0], aside(jobs.len() - 1, "more cannot"));
    let skip = match &first.outcome {
        Some(Outcome::CannotRun { skip, .. }) => Some(skip),
        _ => None,
    };
    format!(
        "{} {}; set \"skip\": {}{more}",
        first.label,
        headline(first),
        serde_json::json!([skip])
    )
}
