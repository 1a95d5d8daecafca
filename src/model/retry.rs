//! Whether a later poll checks a commit again.

use serde::{Deserialize, Serialize};

const ATTEMPTS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Retry {
    Never,
    /// Up to three times in all.
    Later,
    /// As soon as every tool in `requires`, and every secret, is there.
    OnceInstalled,
    /// As soon as the config says something new about workflows.
    OnceConfigured,
    /// As soon as the pull request's base has a new head.
    OnceBaseMoves,
    /// Whenever it is a head, since it lost its turn through no fault of its own.
    IfHead,
}

/// Why a pull request that has its verdict is checked again, now that its base has moved. The verdict
/// stays on GitHub meanwhile.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recheck {
    /// It could not be merged. Once it can, this is a run like any other.
    AfterConflict,
    /// It is green, so this gives way to any other work.
    Follow,
}

impl Retry {
    /// What holds for a commit whose attempts, newest first, asked for these.
    pub fn after(attempts: impl IntoIterator<Item = Self>) -> Self {
        let open: Vec<Self> = attempts.into_iter().take_while(|&it| it != Self::Never).collect();
        let used = open.iter().filter(|&&retry| retry == Self::Later).count();
        match open.first() {
            Some(Self::Later) if used >= ATTEMPTS => Self::Never,
            newest => newest.copied().unwrap_or(Self::Never),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Retry::{self, Later, Never, OnceInstalled};

    #[test]
    fn three_attempts_are_counted_from_the_last_final_verdict() {
        let cases: [(&[Retry], Retry); 7] = [
            (&[Never, Later], Never),
            (&[Later, Later], Later),
            (&[Later, Later, Later], Never),
            (&[Later, Never, Later, Later], Later),
            (&[Later, OnceInstalled, OnceInstalled, Later], Later),
            (&[Later, OnceInstalled, Later, Later], Never),
            (&[OnceInstalled, Later, Later, Later], OnceInstalled),
        ];
        for (attempts, expected) in cases {
            assert_eq!(Retry::after(attempts.iter().copied()), expected, "{attempts:?}");
        }
    }
}
