//! One workflow file, checked as GitHub checks it before it starts any job.

use std::collections::HashSet;

use github_actions_models::common::Uses;

use super::yaml::Node;
use super::{Mistake, schema};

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
        let jobs = in_order(jobs.collect::<Result<_, _>>()?)?;
        let reads_event = source.contains("github.event.");
        Ok(Self { path: path.to_owned(), on: on.clone(), keys: top, jobs, reads_event })
    }

    /// What `on` says of the event, if it names it. That may be nothing.
    pub fn event(&self, name: &str) -> Option<&Node> {
        self.on.get(name).or_else(|| self.on.items().iter().find(|item| item.text() == name))
    }

    /// The places in `jobs` of those that `job` needs.
    pub fn needed_by(&self, job: &Job) -> impl Iterator<Item = usize> {
        let place = |need: &Node| {
            let need = need.text();
            self.jobs.iter().position(|other| other.id.eq_ignore_ascii_case(&need))
        };
        job.needs().iter().filter_map(place).collect::<Vec<_>>().into_iter()
    }
}

impl Job {
    pub fn needs(&self) -> &[Node] {
        self.keys.get("needs").map_or(&[], Node::items)
    }

    pub fn steps(&self) -> &[Node] {
        self.keys.get("steps").map_or(&[], Node::items)
    }

    fn checked(id: &Node, keys: &Node) -> Result<Self, Mistake> {
        let job = Self { id: checked_id(id)?, keys: keys.clone() };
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

fn in_order(mut waiting: Vec<Job>) -> Result<Vec<Job>, Mistake> {
    let name = |need: &Node| need.text().to_lowercase();
    let all: HashSet<String> = waiting.iter().map(|job| job.id.to_lowercase()).collect();
    if let Some(need) = waiting.iter().flat_map(Job::needs).find(|need| !all.contains(&name(need)))
    {
        return Mistake::at(need.line, format!("there is no job `{}`", need.text()));
    }
    let (mut ordered, mut placed) = (Vec::new(), HashSet::new());
    while let Some(first) = waiting.first() {
        let is_ready = |job: &Job| job.needs().iter().all(|need| placed.contains(&name(need)));
        let Some(next) = waiting.iter().position(is_ready) else {
            return Mistake::at(
                first.keys.line,
                format!("`{}` needs jobs that need each other", first.id),
            );
        };
        placed.insert(waiting[next].id.to_lowercase());
        ordered.push(waiting.remove(next));
    }
    Ok(ordered)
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
