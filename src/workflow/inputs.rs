//! What a job hands to a reusable workflow.

use super::Mistake;
use super::expression::{Scope, Value};
use super::file::Job;
use super::filling::evaluate;
use super::yaml::Node;

/// The `inputs` context of a workflow that `job` calls. `None` if an earlier job has a say in it.
pub fn of_call(declared: &Node, job: &Job, scope: &Scope) -> Result<Option<Value>, Mistake> {
    let (declared, given) = (
        declared.get("inputs").map_or(&[][..], Node::entries),
        job.keys.get("with").map_or(&[][..], Node::entries),
    );
    let is_same = |a: &Node, b: &Node| a.text().eq_ignore_ascii_case(&b.text());
    if let Some((key, _)) =
        given.iter().find(|(key, _)| declared.iter().all(|(own, _)| !is_same(own, key)))
    {
        return Mistake::at(key.line, format!("the workflow has no input `{}`", key.text()));
    }
    let mut inputs = Vec::new();
    for (name, input) in declared {
        let says = |key: &str| input.get(key).map(Node::text).unwrap_or_default();
        let value = match given.iter().find(|(key, _)| is_same(key, name)).map(|(_, value)| value) {
            None if says("required") == "true" => {
                return Mistake::at(
                    job.keys.line,
                    format!("the input `{}` is missing", name.text()),
                );
            }
            value => value
                .or(input.get("default"))
                .map_or(Ok(Some(Value::Null)), |it| evaluate(it, scope))?,
        };
        let Some(value) = value else { return Ok(None) };
        inputs.push((
            name.text(),
            match &*says("type") {
                "boolean" => Value::Bool(value.is_truthy()),
                "number" => Value::Number(value.as_number()),
                _ => value.to_string().as_str().into(),
            },
        ));
    }
    Ok(Some(Value::object(inputs)))
}
