//! `local-ci doctor`: everything that a poll needs, checked here and again as cron would see it.

mod needs;
mod timer;
mod workflows;

use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::error::Problem;

pub use needs::examine_needs;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    Warning,
    Fault,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub level: Level,
    /// What was looked at, such as `gh` or `app: origin`.
    pub subject: String,
    pub message: String,
    pub fix: Option<String>,
}

impl Finding {
    /// `Ok` holds what was found; an error is a fault.
    pub fn of(subject: impl Into<String>, seen: anyhow::Result<String>) -> Self {
        let (level, message, fix) = match seen {
            Ok(message) => (Level::Ok, message, None),
            Err(error) => {
                let fix = error.downcast_ref::<Problem>().map(|problem| problem.fix.clone());
                (Level::Fault, format!("{error:#}"), fix)
            }
        };
        Self { level, subject: subject.into(), message, fix }
    }

    /// Makes a fault a warning.
    fn softened(self) -> Self {
        Self { level: if self.level == Level::Fault { Level::Warning } else { self.level }, ..self }
    }
}

pub fn examine(config: &Config) -> Vec<Finding> {
    let mut findings = examine_needs(config);
    let (timer, variables) = timer::find();
    let under_cron = timer::examine_as_cron(&findings, &variables);
    let has_timer = timer.level == Level::Ok;
    findings.extend([timer, timer::last_poll(config, has_timer)]);
    findings.extend(under_cron);
    findings
}
