//! How a finished run is summed up.

use serde_json::{Value, json};

use super::out::{self, BOLD, DIM, GREEN, PLAIN, RED, YELLOW};
use crate::engine::fixes::Fixes;
use crate::model::{Action, Grade, Outcome, Plan, Policy, Run, Step, StepId, StepRecord};
use crate::store::RunFolder;
use crate::store::overview::Brief;
use crate::text;

/// `app  1a2b3c4  main  failure: failed (exit 3) in 41s`.
pub fn verdict_line(repo: &str, Brief { subject, status, summary, .. }: &Brief) -> String {
    let status = out::paint(out::style_of_status(*status).bold(), status);
    let line =
        format!("{repo}  {}  {}  {status}", subject.short(), out::paint(PLAIN, subject.name()));
    if summary.is_empty() { line } else { format!("{line}: {}", out::paint(PLAIN, summary)) }
}

/// `app 1a2b3c4 (#12 topic)`.
pub fn run_name(Run { repo, subject, .. }: &Run) -> String {
    format!("{repo} {} ({})", subject.short(), subject.name())
}

/// `PASS  JS[frontend]: lint  2.1s`.
pub fn row(step: &StepRecord, policy: Policy) -> String {
    let outcome = step.outcome_or_interrupted();
    let grade = policy.grade(step.kind, outcome);
    let mut row = format!(
        "{}  {}{}",
        out::paint(out::style_of_grade(grade).bold(), grade),
        step.indent(),
        out::paint(PLAIN, &step.label)
    );
    if step.started {
        row = format!("{row}  {}", out::paint(DIM, text::precise_duration(step.duration)));
    }
    match outcome {
        Outcome::Passed => row,
        Outcome::Exited { code } => format!("{row} (exit {code})"),
        other => format!("{row} {}", out::paint(PLAIN, format_args!("({other})"))),
    }
}

pub fn rows(run: &Run) -> Vec<String> {
    run.step_ids().map(|id| row(&run.steps[id], run.policy)).collect()
}

/// The end of `local-ci check`.
pub fn of_check(run: &Run, fixes: &[Fixes], is_narrowed: bool) -> Vec<String> {
    let mut lines = vec![out::paint(BOLD, "SUMMARY")];
    lines.extend(rows(run));
    if !fixes.is_empty() {
        lines.extend([String::new(), out::paint(BOLD, "AUTO-FIX CHANGES")]);
        lines.extend(of_fixes(fixes));
    }
    let (style, result) = match run.policy.grade_all(&run.steps) {
        _ if run.was_cut_short() => (YELLOW, "stopped before every check had run."),
        Grade::Pass if is_narrowed => (GREEN, "the chosen checks passed."),
        Grade::Pass => (GREEN, "all checks passed."),
        Grade::Skip => (PLAIN, "nothing to run."),
        Grade::Warn => (YELLOW, "no FAILs, but findings are WARN — read the SUMMARY above."),
        Grade::Fail => (RED, "FAILED — read the SUMMARY above."),
    };
    lines.extend([String::new(), out::paint(style.bold(), format_args!("Result: {result}"))]);
    lines
}

fn of_fixes(fixes: &[Fixes]) -> Vec<String> {
    let here = std::env::current_dir().unwrap_or_default();
    let mut lines = Vec::new();
    for Fixes { top, files, .. } in fixes {
        for (path, (added, removed)) in files {
            let path = top.join(path);
            let shown = path.strip_prefix(&here).unwrap_or(&path).display();
            lines.push(format!("{} | +{added} -{removed}", out::paint(PLAIN, shown)));
        }
    }
    lines.push(format!("To undo: {}", out::paint(PLAIN, undo_command(fixes))));
    lines
}

fn undo_command(fixes: &[Fixes]) -> String {
    let undo = |Fixes { top, patch, .. }: &Fixes| {
        format!(
            "git -C {} apply -R --whitespace=nowarn {}",
            text::quoted_path(top),
            text::quoted_path(patch)
        )
    };
    fixes.iter().map(undo).collect::<Vec<_>>().join(" && ")
}

/// What `--dry-run` prints.
pub fn of_plan(steps: &[Step], policy: Policy) -> Vec<String> {
    let describe = |step: &Step| match &step.action {
        Action::Run(command) | Action::Deferred { expected: command, .. } => format!(
            "{}   {}  {}",
            out::paint(BOLD, "RUN"),
            out::paint(PLAIN, &step.label),
            out::paint(DIM, format_args!("$ {}", command.line()))
        ),
        Action::Known(outcome) => {
            row(&StepRecord::ended(step.label.clone(), outcome.clone()), policy)
        }
    };
    steps.iter().map(describe).collect()
}

pub fn plan_json(plan: &Plan) -> Value {
    let entry = |step: &Step| {
        let known = if let Action::Known(outcome) = &step.action { Some(outcome) } else { None };
        let command = step.command().map(crate::model::Command::line);
        let needs: Vec<_> = step.needs.iter().map(|&need| &plan[need].label).collect();
        json!({ "label": step.label, "kind": step.kind, "command": command, "needs": needs, "outcome": known })
    };
    json!({ "steps": plan.steps().iter().map(entry).collect::<Vec<_>>() })
}

/// The run's record, with what a reader would otherwise have to work out.
pub fn run_json(run: &Run, folder: &RunFolder, fixes: &[Fixes]) -> Value {
    let mut record = json!(run);
    record["result"] = json!(run.policy.grade_all(&run.steps).result_word());
    for (id, step) in StepId::of_all(&run.steps).zip(&run.steps) {
        let log = Some(folder.step_log(id)).filter(|log| log.exists());
        record["steps"][id.0]["grade"] = json!(step.grade(run.policy));
        record["steps"][id.0]["log"] = json!(log.map(|log| log.display().to_string()));
    }
    if !fixes.is_empty() {
        let paths = fixes.iter().flat_map(|fixes| {
            fixes.files.keys().map(|path| fixes.top.join(path).display().to_string())
        });
        record["fixes"] =
            json!({ "files": paths.collect::<Vec<_>>(), "undo": undo_command(fixes) });
    }
    record
}
