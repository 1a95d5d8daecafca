//! `local-ci status`: plain lines for a pipe or SSH, a table for a terminal.

use std::collections::BTreeMap;

use anstyle::Style;

use super::out::{self, BOLD, CYAN, DIM, GREEN, PLAIN, RED, YELLOW};
use super::table::{self, Cell};
use crate::model::{Head, RunStatus, State, Tier};
use crate::store::overview::{Brief, Deployed, Overview, RepoOverview};
use crate::text;

pub fn plain(overview: &Overview) -> Vec<String> {
    let mut lines = Vec::new();
    for repo in &overview.repos {
        let remarks = remarks(repo).into_iter().map(|(_, remark)| remark);
        let own = repo.recent.iter().map(plain_verdict).chain(remarks);
        lines.extend(own.map(|line| format!("{}  {}", repo.name, text::printable(&line))));
    }
    lines.extend(queue(overview).iter().map(|line| text::printable(line).into_owned()));
    lines.extend(
        overview.problems.iter().map(|problem| format!("problem: {}", text::printable(problem))),
    );
    lines.extend(
        overview
            .last_poll
            .map(|time| format!("last poll: {} ({})", text::timestamp(time), text::ago(time))),
    );
    lines
}

pub fn styled(overview: &Overview) -> Vec<String> {
    let mut rows: Vec<Vec<Cell>> = Vec::new();
    for repo in &overview.repos {
        let remarks = remarks(repo).into_iter().map(|remark| vec![remark]);
        for (place, mut row) in repo.recent.iter().map(styled_verdict).chain(remarks).enumerate() {
            row.insert(0, (BOLD, if place == 0 { repo.name.clone() } else { String::new() }));
            rows.push(row);
        }
    }
    let mut lines = table::lines(&rows);
    lines.extend(queue(overview).iter().map(|line| out::paint(PLAIN, line)));
    lines.extend(
        overview.problems.iter().map(|problem| out::paint(RED, format_args!("problem: {problem}"))),
    );
    lines.extend(
        overview
            .last_poll
            .map(|time| out::paint(DIM, format_args!("last poll: {}", text::ago(time)))),
    );
    lines
}

/// The heads that wait, in the order of their turns.
fn queue(Overview { queue, .. }: &Overview) -> Vec<String> {
    const SHOWN: usize = 20;
    let line = |(place, Head { repo, subject, tier }): (usize, &Head)| {
        let why = if *tier == Tier::Follow { ", again since its base has moved" } else { "" };
        format!("queued {place}: {repo} {} ({}){why}", subject.short(), subject.name())
    };
    let more = queue.len().saturating_sub(SHOWN);
    let rest = (more > 0).then(|| format!("queued: {more} more, which `status --json` lists"));
    (1..=SHOWN).zip(queue).map(line).chain(rest).collect()
}

fn plain_verdict(brief: &Brief) -> String {
    let Brief { time, subject, status, duration, .. } = brief;
    let (time, took) = (text::timestamp(*time), text::duration(*duration));
    let reuse = if brief.reused { format!("  ({})", brief.summary) } else { String::new() };
    format!("{time}  {}  {status}  {took}  {}{reuse}", subject.short(), subject.name())
        .trim_end()
        .to_owned()
}

fn styled_verdict(brief: &Brief) -> Vec<Cell> {
    let Brief { subject, status, .. } = brief;
    let is_worth_a_word = brief.reused || matches!(status, RunStatus::Ended(State::Error));
    let summary = if is_worth_a_word && !brief.summary.is_empty() {
        format!(" ({})", brief.summary)
    } else {
        String::new()
    };
    vec![
        (out::style_of_status(*status), format!("{} {status}", out::symbol(*status))),
        (DIM, text::ago(brief.time)),
        (PLAIN, subject.short()),
        (DIM, text::duration(brief.duration)),
        (CYAN, text::shorten(&subject.name(), 30).into_owned()),
        (PLAIN, format!("{}{summary}", text::shorten(&subject.title, 60)).trim().to_owned()),
    ]
}

/// What there is to say beside the verdicts.
fn remarks(repo: &RepoOverview) -> Vec<(Style, String)> {
    let mut remarks = Vec::new();
    if repo.recent.is_empty() {
        remarks.push((DIM, "no verdicts yet".to_owned()));
    }
    for Deployed { branch, live, failed } in &repo.deploys {
        remarks.extend(live.as_ref().map(|Brief { subject, time, .. }| {
            (GREEN, format!("live on {branch}: {}, deployed {}", subject.short(), text::ago(*time)))
        }));
        remarks.extend(failed.as_ref().map(|Brief { subject, summary, .. }| {
            (
                RED,
                format!(
                    "not deployed to {branch}: {}: {summary}; `run --deploy` tries again",
                    subject.short()
                ),
            )
        }));
    }
    for Brief { subject, duration, .. } in &repo.running {
        remarks.push((
            CYAN,
            format!(
                "running {} ({}) for {}",
                subject.short(),
                subject.name(),
                text::duration(*duration)
            ),
        ));
    }
    let unposted =
        repo.unposted.iter().map(|unsent| (&unsent.cause, unsent.sha.short().to_owned()));
    for (cause, shas) in grouped(unposted) {
        remarks.push((YELLOW, format!("not posted yet: {}: {cause}", text::some_of(&shas))));
    }
    for (reason, numbers) in
        grouped(repo.passed_over.iter().map(|pull| (&pull.reason, format!("#{}", pull.number))))
    {
        remarks.push((DIM, format!("passed over {}: {reason}", text::some_of(&numbers))));
    }
    remarks.extend(repo.problems.iter().map(|problem| (RED, format!("problem: {problem}"))));
    remarks
}

fn grouped<'a>(
    pairs: impl Iterator<Item = (&'a String, String)>,
) -> BTreeMap<&'a String, Vec<String>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (key, value) in pairs {
        groups.entry(key).or_default().push(value);
    }
    groups
}
