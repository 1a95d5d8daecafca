//! One workflow file, checked as GitHub checks it before it starts any job.

use std::collections::{HashMap, HashSet};

use github_actions_models::common::Uses;

use super::yaml::Node;
use super::{Mistake, schema};
use crate::plan::order;

/// GitHub's limit.
const MOST_STEPS: usize = 1000;
/// In one file.
const MOST_JOBS: usize = 1000;

pub struct Workflow {
    /// As the repository names the file.
    pub path: String,
    pub on: Node,
    pub keys: Node,
    /// Each after all that it needs, and else in the file's order.
    pub jobs: Vec<Job>,
    /// Whether it looks at the event's fields, such as a commit's message.
    pub reads_event: bool,
}

#[derive(Clone)]
pub struct Job {
    pub id: String,
    pub keys: Node,
    /// The places of those that it needs among the workflow's jobs.
    pub needs: Vec<usize>,
}

impl Workflow {
    pub fn parse(path: &str, source: &str) -> Result<Self, Mistake> {
        let top = Node::parse(source)?;
        schema::check(&top)?;
        let (Some(on), Some(jobs)) =
            (top.get("on"), top.get("jobs").filter(|it| !it.entries().is_empty()))
        else {
            return Mistake::at(top.line, "it needs `on`, and `jobs` with at least one job");
        };
        if jobs.entries().len() > MOST_JOBS {
            return Mistake::at(jobs.line, format!("it has over {MOST_JOBS} jobs"));
        }
        let jobs = jobs.entries().iter().map(|(id, keys)| Job::checked(id, keys));
        let jobs = in_order(&jobs.collect::<Result<Vec<_>, _>>()?)?;
        let words = source.to_lowercase().replace("github.event_name", "");
        let reads_event = ["github.event", "github_event_path", "github[", "(github)"]
            .iter()
            .any(|it| words.contains(it));
        Ok(Self { path: path.to_owned(), on: on.clone(), keys: top, jobs, reads_event })
    }

    /// What `on` says of the event, if it names it. That may be nothing.
    pub fn event(&self, name: &str) -> Option<&Node> {
        self.on.get(name).or_else(|| self.on.items().iter().find(|item| item.text() == name))
    }
}

impl Job {
    fn names_needed(&self) -> &[Node] {
        self.keys.get("needs").map_or(&[], Node::items)
    }

    pub fn steps(&self) -> &[Node] {
        self.keys.get("steps").map_or(&[], Node::items)
    }

    fn checked(id: &Node, keys: &Node) -> Result<Self, Mistake> {
        let job = Self { id: checked_id(id)?, keys: keys.clone(), needs: Vec::new() };
        if job.steps().is_empty() && keys.get("uses").is_none() {
            return Mistake::at(id.line, format!("the job `{}` has no steps", job.id));
        }
        if job.steps().len() > MOST_STEPS {
            return Mistake::at(
                id.line,
                format!("the job `{}` has over {MOST_STEPS} steps", job.id),
            );
        }
        let mut ids = HashSet::new();
        for id in job.steps().iter().filter_map(|step| step.get("id")) {
            if !ids.insert(checked_id(id)?.to_lowercase()) {
                return Mistake::at(id.line, format!("two steps have the id `{}`", id.text()));
            }
        }
        for uses in job.steps().iter().chain([keys]).filter_map(|it| it.get("uses")) {
            Uses::parse(uses.text()).or_else(|error| Mistake::at(uses.line, error.to_string()))?;
        }
        Ok(job)
    }
}

fn checked_id(id: &Node) -> Result<String, Mistake> {
    let text = id.text();
    let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if is_word && text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        return Ok(text);
    }
    Mistake::at(
        id.line,
        format!("`{text}` is no id; start with a letter, and use letters, digits, `-` and `_`"),
    )
}

fn in_order(jobs: &[Job]) -> Result<Vec<Job>, Mistake> {
    let places: HashMap<String, usize> =
        jobs.iter().map(|job| job.id.to_lowercase()).zip(0..).collect();
    let place = |need: &Node| match places.get(&need.text().to_lowercase()) {
        Some(&place) => Ok(place),
        None => Mistake::at(need.line, format!("there is no job `{}`", need.text())),
    };
    let needs = jobs.iter().map(|job| job.names_needed().iter().map(place).collect());
    let needs: Vec<Vec<usize>> = needs.collect::<Result<_, _>>()?;
    let order = order::after_needs(&needs).or_else(|circle| {
        let ids: Vec<&str> = circle.iter().map(|&place| &*jobs[place].id).collect();
        Mistake::at(
            jobs[circle[0]].keys.line,
            format!("`needs` goes in a circle: {}", ids.join(" -> ")),
        )
    })?;
    let new_place: HashMap<usize, usize> = order.iter().copied().zip(0..).collect();
    let moved = |&old: &usize| Job {
        needs: needs[old].iter().map(|it| new_place[it]).collect(),
        ..jobs[old].clone()
    };
    Ok(order.iter().map(moved).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SOUND: &str = "on: [push]\njobs:\n  a: &a\n    runs-on: x\n    if: ${{ always() }}\n    steps:\n      \
                         - run: |\n          é\n      - uses: a/b@c\n        with: { k: 'v' }\n  b: *a\n";

    proptest! {
        #![proptest_config(crate::seeded(2048))]

        #[test]
        fn a_damaged_file_is_read_or_refused_by_a_line_that_it_has(
            edits in prop::collection::vec((0..SOUND.chars().count() - 20, 0..4_usize, r#"[\[\]{}:&*!|>'"$ \n\t-]{0,3}"#), 0..5),
        ) {
            let mut source: Vec<char> = SOUND.chars().collect();
            for (at, length, new) in &edits {
                source.splice(*at..at + length, new.chars());
            }
            let source = String::from_iter(source);
            match Workflow::parse("ci.yml", &source) {
                Ok(workflow) => prop_assert!(!workflow.jobs.is_empty()),
                Err(Mistake { line, .. }) => prop_assert!(!edits.is_empty() && line <= source.lines().count() + 1),
            }
        }
    }
}
