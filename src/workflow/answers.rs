//! What a step leaves for those after it.

#[derive(Default)]
pub struct Answers {
    pub env: Vec<(String, String)>,
    pub outputs: Vec<(String, String)>,
    /// For the later stages of the same action.
    pub state: Vec<(String, String)>,
    /// Folders for `PATH`, in the order in which they were added.
    pub path: Vec<String>,
}
