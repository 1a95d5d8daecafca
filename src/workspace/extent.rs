//! How much of a commit a checkout brings.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Extent {
    /// How many levels of submodules.
    pub submodules: u8,
    /// If not, LFS files stay pointers.
    pub lfs: bool,
}

impl Extent {
    /// What a recursive clone brings.
    pub const FULL: Self = Self { submodules: u8::MAX, lfs: true };
    /// What `actions/checkout` brings unless it is told otherwise.
    pub const BARE: Self = Self { submodules: 0, lfs: false };

    /// Of what is in a submodule.
    pub(super) fn below(self) -> Self {
        Self { submodules: self.submodules.saturating_sub(1), ..self }
    }
}

/// The extent of a checkout, as far as it made a difference to this commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Brought {
    submodules: Option<u8>,
    lfs: Option<bool>,
}

impl Brought {
    pub(super) fn new(extent: Extent, has_submodules: bool, has_lfs: bool) -> Self {
        Self {
            submodules: has_submodules.then_some(extent.submodules),
            lfs: has_lfs.then_some(extent.lfs),
        }
    }

    /// Whether a checkout of that extent would have the same files.
    pub fn is_as(self, extent: Extent) -> bool {
        self == Self::new(extent, self.submodules.is_some(), self.lfs.is_some())
    }
}
