//! What a job hands to a reusable workflow.

use super::Mistake;
use super::expression::{Scope, Value};
use super::file::Job;
use super::filling::evaluate;
use super::yaml::Node;

/// One that the workflow declares, with any value that the job gives it.
struct Parameter<'a> {
    name: String,
    declaration: &'a Node,
    given: Option<&'a Node>,
}

/// The `inputs` context of a workflow that `job` calls. `None` if an earlier job has a say in it.
pub fn of_call(declared: &Node, job: &Job, scope: &Scope) -> Result<Option<Value>, Mistake> {
    let mut inputs = Vec::new();
    for Parameter { name, declaration, given } in
        matched("input", declared.get("inputs"), job, "with")?
    {
        let value =
            given.or(declaration.get("default")).map(|it| evaluate(it, scope)).transpose()?;
        let Some(value) = value.unwrap_or(Some(Value::Null)) else { return Ok(None) };
        let line = given.map_or(job.keys.line, |it| it.line);
        let value = match (
            &*declaration.get("type").map(Node::text).unwrap_or_default(),
            &*value.to_string(),
        ) {
            ("boolean", "true") => Value::Bool(true),
            ("boolean", "false" | "") => Value::Bool(false),
            ("number", _) if !value.as_number().is_nan() => Value::Number(value.as_number()),
            (kind @ ("boolean" | "number"), _) => {
                return Mistake::at(line, format!("`{name}` must be a {kind}"));
            }
            (_, text) => text.into(),
        };
        inputs.push((name, value));
    }
    Ok(Some(Value::object(inputs)))
}

pub fn check_secrets(declared: &Node, job: &Job) -> Result<(), Mistake> {
    matched("secret", declared.get("secrets"), job, "secrets").map(drop)
}

fn matched<'a>(
    noun: &str,
    declared: Option<&'a Node>,
    job: &'a Job,
    key: &str,
) -> Result<Vec<Parameter<'a>>, Mistake> {
    let [declared, given] =
        [declared, job.keys.get(key)].map(|it| it.map_or(&[][..], Node::entries));
    let is_same = |a: &Node, b: &Node| a.text().eq_ignore_ascii_case(&b.text());
    if let Some((key, _)) =
        given.iter().find(|(key, _)| declared.iter().all(|(own, _)| !is_same(own, key)))
    {
        return Mistake::at(key.line, format!("the workflow has no {noun} `{}`", key.text()));
    }
    let parameter = |(name, declaration): &'a (Node, Node)| {
        let given = given.iter().find(|(key, _)| is_same(key, name)).map(|(_, value)| value);
        if given.is_none() && declaration.get("required").is_some_and(|it| it.text() == "true") {
            return Mistake::at(job.keys.line, format!("the {noun} `{}` is missing", name.text()));
        }
        Ok(Parameter { name: name.text(), declaration, given })
    };
    declared.iter().map(parameter).collect()
}
