//! What every page has around it, and the wording that the templates share.

use std::time::{Duration, SystemTime};

use super::site::{Audience, ReportFolder};
use crate::model::{Run, RunId};
use crate::text;

pub struct Frame {
    /// What leads from this page to the root. Every other address is counted from there.
    pub root: String,
    pub title: String,
    /// The name and address of each page from the overview down to this one.
    pub trail: Vec<(String, String)>,
    pub is_private: bool,
    /// Whether the page will be replaced when a run ends, and so reloads itself.
    pub is_live: bool,
}

impl Frame {
    pub fn new(site: &ReportFolder<'_>, page: &str, title: &str) -> Self {
        Self {
            root: "../".repeat(page.matches('/').count()),
            title: text::printable(title).into_owned(),
            trail: Vec::new(),
            is_private: site.audience == Audience::Owner,
            is_live: false,
        }
    }

    pub fn under_repo(self, repo: &str) -> Self {
        self.under(repo, &repo_page(repo))
    }

    pub fn under_run(self, repo: &str, id: RunId) -> Self {
        self.under_repo(repo).under(&format!("run {id}"), &Run::page(repo, id))
    }

    pub fn under(mut self, name: &str, page: &str) -> Self {
        self.trail.push((name.to_owned(), text::url_path(page)));
        self
    }

    pub fn live_if(self, is_running: bool) -> Self {
        Self { is_live: is_running && !self.is_private, ..self }
    }
}

pub fn repo_page(repo: &str) -> String {
    format!("{repo}/index.html")
}

/// A time for scripts to read, and for people without scripts.
#[derive(Clone, Copy)]
pub struct Moment(pub SystemTime);

impl Moment {
    pub fn exact(self) -> String {
        text::timestamp(self.0)
    }

    /// `2027-01-02 10:25 UTC`.
    pub fn plain(self) -> String {
        format!("{} UTC", self.exact()[..16].replace('T', " "))
    }
}

/// How much of `whole` is `part`, as a length in CSS or SVG.
pub fn percent(part: Duration, whole: Duration) -> String {
    let share = part.div_duration_f64(whole.max(Duration::from_millis(1))).min(1.0);
    format!("{:.2}%", share * 100.0)
}
