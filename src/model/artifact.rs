//! A file that a step left for people to look at.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Artifact {
    pub name: String,
    /// Relative to the step's output folder.
    pub path: String,
    pub action: ArtifactAction,
    /// Whether the step's manifest names it.
    pub marked: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ArtifactAction {
    Open,
    Download,
    Reveal,
    View,
}

impl fmt::Display for ArtifactAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Open => "open",
            Self::Download => "download",
            Self::Reveal => "reveal",
            Self::View => "view",
        })
    }
}
