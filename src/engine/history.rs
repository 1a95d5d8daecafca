//! What a commit's earlier checks mean for the next one.

use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::{deploy, missing_requirements};
use crate::config::{PrCheck, Repo};
use crate::exec::Secrets;
use crate::model::{Head, Occasion, Outcome, Recheck, Retry, State, Subject};
use crate::store::RepoStore;
use crate::store::results::Row;

#[derive(PartialEq, Eq)]
pub enum Need {
    Check,
    /// It has a verdict, from before its base moved.
    Recheck(Recheck),
    Nothing,
    /// Nothing until some time has passed, or the config has changed.
    NotYet,
    /// It is checked as soon as these tools and secrets are there.
    Tools(Vec<Outcome>),
}

/// Like [`need`], by the rows as they are now.
pub fn need_now(repo: &Repo, records: &RepoStore, head: &Head) -> Result<Need> {
    if head.subject.is_deploy() {
        return Ok(if deploy::is_due(records, &records.deploys()?, &head.subject)? {
            Need::Check
        } else {
            Need::Nothing
        });
    }
    Ok(need(repo, records, &head.subject, &records.results().attempts_of(head.sha())?))
}

/// `rows` are the commit's, newest first.
pub fn need(repo: &Repo, records: &RepoStore, head: &Subject, rows: &[Row]) -> Need {
    let own = records.answering(&Occasion::of(head), rows);
    let Some(latest) = own.first() else { return Need::Check };
    let has_base_moved = || records.record_of(latest).is_none_or(|it| it.subject.base != head.base);
    let has_config_changed = || {
        let then = records.record_of(latest).and_then(|run| run.workflow_settings);
        then.is_some_and(|then| then != repo.workflow_settings())
    };
    let is_followed =
        repo.pr_check == PrCheck::Follow && head.base.is_some() && latest.state == State::Success;
    match next_try(records, &own) {
        Retry::Never if latest.state == State::Error => match last_chance(records, &own) {
            Some(time) if time > SystemTime::now() => Need::NotYet,
            Some(_) if !records.outranks(rows, head.trigger()) => Need::Check,
            _ => Need::Nothing,
        },
        Retry::Never if !is_followed => Need::Nothing,
        _ if records.outranks(rows, head.trigger()) => Need::Nothing,
        Retry::Never if has_base_moved() => Need::Recheck(Recheck::Follow),
        Retry::OnceBaseMoves if has_base_moved() => Need::Recheck(Recheck::AfterConflict),
        Retry::OnceConfigured if has_config_changed() => Need::Check,
        Retry::OnceConfigured => Need::NotYet,
        Retry::Never | Retry::OnceBaseMoves => Need::Nothing,
        Retry::Later | Retry::IfHead => Need::Check,
        Retry::OnceInstalled => {
            let mut missing = missing_requirements(repo);
            missing.extend(Secrets::missing_for(repo, head.trigger()));
            if missing.is_empty() { Need::Check } else { Need::Tools(missing) }
        }
    }
}

/// When the commit with these rows is tried again, given the attempts that it has used up.
pub fn next_try(records: &RepoStore, rows: &[Row]) -> Retry {
    Retry::after(rows.iter().map(|row| retry_of(records, row)))
}

/// Polls that come every minute use up the attempts before a short outage is over. This is when a commit
/// that has fared so gets one more.
fn last_chance(records: &RepoStore, rows: &[Row]) -> Option<SystemTime> {
    const SHORT_OUTAGE: Duration = Duration::from_mins(20);
    let is_attempt = |row: &&Row| {
        // An upgrade checks nothing again.
        retry_of(records, row) == Retry::Later
            && records.record_of(row).is_some_and(|run| run.context.is_some())
    };
    let chance = rows.iter().take_while(is_attempt).last()?.time + SHORT_OUTAGE;
    Some(chance).filter(|&chance| rows[0].time < chance)
}

fn retry_of(records: &RepoStore, row: &Row) -> Retry {
    // In a row with no run folder, the only error is a timeout, which is final.
    if row.state != State::Error || row.run.is_none() {
        return Retry::Never;
    }
    let verdict = records.record_of(row).and_then(|run| run.verdict);
    verdict.map_or(Retry::Later, |verdict| verdict.retry)
}
