//! Something that a job wants and the machine lacks, with what is to be done.

use std::fmt;

use crate::model::Outcome;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Advice {
    pub fault: String,
    pub remedy: String,
    /// Whether the job ends in an error until the owner has acted.
    pub is_blocking: bool,
}

impl Advice {
    pub fn for_the_owner(fault: String, remedy: String) -> Self {
        Self { fault, remedy, is_blocking: true }
    }

    /// The same fault, for when `installer` is there to see to it.
    pub(super) fn left_to(self, installer: Option<&str>) -> Self {
        let Some(installer) = installer else { return self };
        Self {
            remedy: format!("{installer} will be asked to install it"),
            is_blocking: false,
            ..self
        }
    }

    pub(super) fn outcome(&self, cause: String) -> Outcome {
        Outcome::Unavailable { what: self.to_string(), cause }
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.fault, self.remedy)
    }
}
