//! Whether the jobs of a repo's workflows can run.

use super::{Finding, Level};
use crate::config::Repo;
use crate::engine::Preview;
use crate::workflow::{JobForecast, Prospect};

pub fn examine(repo: &Repo, Preview { jobs, advice, .. }: &Preview) -> Vec<Finding> {
    let finding = |level, what: &str, message: String, fix: Option<String>| Finding {
        level,
        subject: format!("{}: {what}", repo.name()),
        message,
        fix,
    };
    let trouble = |job: &JobForecast| {
        let fix = match job.prospect {
            Prospect::CannotRun => Some(format!("local-ci add {} --skip-unsupported", repo.slug)),
            Prospect::Unavailable | Prospect::Invalid => None,
            _ => return None,
        };
        Some(finding(Level::Fault, &job.label, job.reason()?, fix))
    };
    // Each has its own subject, so that what is missing only under cron is told from the rest.
    let missing = advice.iter().map(|it| {
        let level = if it.is_blocking { Level::Fault } else { Level::Warning };
        finding(level, &it.fault, it.remedy.clone(), None)
    });
    let running = jobs
        .iter()
        .filter(|job| matches!(job.prospect, Prospect::Runs | Prospect::Undecided))
        .count();
    let count = (!jobs.is_empty()).then(|| {
        finding(Level::Ok, "workflows", format!("{running} of {} jobs run here", jobs.len()), None)
    });
    count.into_iter().chain(jobs.iter().filter_map(trouble)).chain(missing).collect()
}
