//! Where a step's files are in the records, and where they go on the site.

use super::frame::Frame;
use super::site::ReportFolder;
use crate::model::{Run, StepId, StepRecord};
use crate::store::RunFolder;

pub struct StepPlace<'a> {
    pub site: &'a ReportFolder<'a>,
    pub folder: &'a RunFolder,
    pub run: &'a Run,
    pub id: StepId,
}

impl StepPlace<'_> {
    pub fn step(&self) -> &StepRecord {
        &self.run.steps[self.id]
    }

    /// The folder with all that `prune` takes from a run.
    pub fn bulk_of(run: &Run) -> String {
        format!("{}/runs/{}/steps", run.repo, run.id)
    }

    pub fn page(&self, name: &str) -> String {
        format!("{}/{}/{name}", Self::bulk_of(self.run), self.id.number())
    }

    /// Every server and browser takes `.txt` as text, whatever is in it.
    pub fn log_page(&self) -> String {
        self.page("log.txt")
    }

    pub fn frame(&self, page: &str, name: &str) -> Frame {
        let Run { repo, id, .. } = self.run;
        let frame = Frame::new(self.site, page, &format!("{name} · {repo} run {id}"));
        frame.under_run(repo, *id).under(name, page)
    }
}
