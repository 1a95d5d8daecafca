//! What a repo's latest verdicts show when taken together.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::frame::percent;
use super::listing::RunLine;
use crate::model::{Outcome, Run, StepRecord};
use crate::text;

/// How many verdicts the trends look back on.
pub const WINDOW: usize = 40;
const MOST_STEPS: usize = 6;

pub struct Trends<'a> {
    pub count: usize,
    pub pass_rate: String,
    pub median: String,
    /// The labels of the chart's top and middle.
    pub scale: [String; 2],
    pub bars: Vec<Bar<'a>>,
    pub slowest: Vec<Slow>,
    pub flaky: Vec<Flaky<'a>>,
}

pub struct Bar<'a> {
    pub entry: &'a RunLine,
    pub x: String,
    pub y: String,
    pub height: String,
}

pub struct Slow {
    pub label: String,
    pub median: String,
    pub width: String,
}

/// A step that both passed and failed on one commit.
pub struct Flaky<'a> {
    pub label: String,
    pub passed: &'a RunLine,
    pub failed: &'a RunLine,
}

impl<'a> Trends<'a> {
    /// `verdicts` are newest first.
    pub fn of(verdicts: &'a [RunLine]) -> Option<Self> {
        let top = round_up(verdicts.iter().map(|entry| entry.duration).max()?);
        let bar = |(place, entry): (usize, &'a RunLine)| {
            let height = entry.duration.max(top / 50);
            let tenths = (verdicts.len() - 1 - place) * 1000 / WINDOW;
            Bar {
                entry,
                x: format!("{}.{}%", tenths / 10, tenths % 10),
                y: percent(top.saturating_sub(height), top),
                height: percent(height, top),
            }
        };
        let passed = verdicts.iter().filter(|entry| entry.status.is_green()).count();
        let durations = verdicts.iter().map(|entry| entry.duration).collect();
        Some(Self {
            count: verdicts.len(),
            pass_rate: format!("{}%", passed * 100 / verdicts.len()),
            median: text::precise_duration(median(durations)),
            scale: [top, top / 2].map(text::duration),
            bars: verdicts.iter().enumerate().rev().map(bar).collect(),
            slowest: slowest(verdicts),
            flaky: flaky(verdicts),
        })
    }
}

/// The next even number of seconds, tens of seconds, minutes or tens of minutes.
fn round_up(longest: Duration) -> Duration {
    let seconds = longest.as_secs() + 1;
    let unit = [600, 60, 10].into_iter().find(|unit| seconds > 3 * unit).unwrap_or(1);
    Duration::from_secs(seconds.next_multiple_of(2 * unit))
}

fn median(mut durations: Vec<Duration>) -> Duration {
    durations.sort_unstable();
    let at = |place: usize| durations.get(place).copied().unwrap_or_default();
    (at(durations.len().saturating_sub(1) / 2) + at(durations.len() / 2)) / 2
}

/// Each step that really ran.
fn steps(verdicts: &[RunLine]) -> impl Iterator<Item = (&RunLine, &Run, &StepRecord)> {
    let runs = verdicts.iter().filter_map(|entry| Some((entry, entry.run.as_ref()?)));
    runs.flat_map(|(entry, run)| run.judged().map(move |step| (entry, run, step)))
        .filter(|(.., step)| step.started)
}

fn slowest(verdicts: &[RunLine]) -> Vec<Slow> {
    let mut durations: BTreeMap<&str, Vec<Duration>> = BTreeMap::new();
    for (.., step) in steps(verdicts) {
        durations.entry(&step.label).or_default().push(step.duration);
    }
    let mut medians: Vec<_> =
        durations.into_iter().map(|(step, all)| (step, median(all))).collect();
    medians.sort_by_key(|&(_, median)| Reverse(median));
    let slow = |&(label, median): &(&str, Duration)| Slow {
        label: text::printable(label).into_owned(),
        median: text::precise_duration(median),
        width: percent(median, medians[0].1),
    };
    medians.iter().take(MOST_STEPS).map(slow).collect()
}

fn flaky(verdicts: &[RunLine]) -> Vec<Flaky<'_>> {
    let mut seen: BTreeMap<_, [Option<&RunLine>; 2]> = BTreeMap::new();
    for (entry, run, step) in steps(verdicts) {
        let [passed, failed] =
            seen.entry((&*step.label, run.subject.sha(), run.subject.base_sha())).or_default();
        let side = match step.outcome {
            Some(Outcome::Passed) => passed,
            Some(
                Outcome::Exited { .. }
                | Outcome::Signalled { .. }
                | Outcome::Rejected { .. }
                | Outcome::Edited { .. }
                | Outcome::TimedOut { .. },
            ) => failed,
            _ => continue,
        };
        side.get_or_insert(entry);
    }
    let both = seen.into_iter().filter_map(|((label, ..), [passed, failed])| {
        Some(Flaky { passed: passed?, failed: failed?, label: text::printable(label).into_owned() })
    });
    both.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_an_even_count_is_halfway_between_the_middle_two() {
        for (seconds, expected) in
            [(&[][..], 0), (&[7], 7), (&[9, 1], 5), (&[9, 1, 2], 2), (&[90, 1, 2, 4], 3)]
        {
            let durations = seconds.iter().copied().map(Duration::from_secs).collect();
            assert_eq!(median(durations), Duration::from_secs(expected), "{seconds:?}");
        }
    }
}
