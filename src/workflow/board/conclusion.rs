//! How a job ended, as the jobs that need it see that.

use std::collections::BTreeMap;

use serde_json::json;

use crate::model::Outcome;
use crate::workflow::expression::Value;

/// That of several legs is the last of theirs in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum JobResult {
    LeftOut,
    Skipped,
    Success,
    Cancelled,
    /// It could not run here, so nothing that needs it can.
    Unknown,
    Failure,
}

#[derive(Debug, Clone)]
pub struct Conclusion {
    pub result: JobResult,
    pub outputs: BTreeMap<String, String>,
}

impl JobResult {
    pub fn of(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::LeftOut { .. } => Self::LeftOut,
            Outcome::Skipped { .. } => Self::Skipped,
            Outcome::Blocked { .. } => Self::Cancelled,
            _ if outcome.is_clear() => Self::Success,
            _ if outcome.is_failure() => Self::Failure,
            _ => Self::Unknown,
        }
    }
}

impl From<JobResult> for Conclusion {
    fn from(result: JobResult) -> Self {
        Self { result, outputs: BTreeMap::new() }
    }
}

impl Conclusion {
    /// Of a job with these legs. An output is that of the last leg that set it.
    pub fn of_all<'a>(legs: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Self::from(JobResult::LeftOut);
        for Self { result, outputs } in legs {
            all.result = all.result.max(*result);
            all.outputs.extend(outputs.clone().into_iter().filter(|(_, value)| !value.is_empty()));
        }
        all
    }

    /// Its entry in `needs`.
    pub fn context(&self) -> Value {
        let result = match self.result {
            JobResult::LeftOut | JobResult::Skipped => "skipped",
            JobResult::Success => "success",
            JobResult::Cancelled => "cancelled",
            JobResult::Unknown | JobResult::Failure => "failure",
        };
        json!({ "result": result, "outputs": self.outputs }).into()
    }
}
