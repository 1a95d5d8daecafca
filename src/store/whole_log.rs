//! `<sha>.log`: all of a run's output in one file.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use fs_err as fs;

use super::{RepoStore, RunFolder};
use crate::model::{Run, Sha, StepId, Subject};
use crate::sys::files;
use crate::text;

impl RunFolder {
    /// This attempt's own whole log.
    pub fn whole_log(&self, sha: &Sha) -> PathBuf {
        self.path().join(format!("{sha}.log"))
    }

    /// A single command's log is linked, so that it is live and a huge one is not written twice.
    pub fn write_whole_log(&self, run: &Run, sha: &Sha) -> Result<()> {
        let path = self.whole_log(sha);
        files::if_present(fs::remove_file(&path))?;
        if run.is_one_command() && fs::hard_link(self.step_log(StepId(0)), &path).is_ok() {
            return Ok(());
        }
        let (mut whole, _) = fs::File::create(path)?.into_parts();
        for id in run.step_ids() {
            writeln!(whole, "{}", text::printable(&run.heading(id)))?;
            let log = self.step_log(id);
            if let Some(mut output) = files::if_present(std::fs::File::open(&log))? {
                io::copy(&mut output, &mut whole)?;
                if files::ends_mid_line(&log)? {
                    writeln!(whole)?;
                }
            }
        }
        Ok(())
    }

    /// The headings alone, for when the disk has no room for more.
    pub fn write_summary_log(&self, run: &Run, sha: &Sha) -> Result<()> {
        let heading = |id| text::printable(&run.heading(id)).into_owned() + "\n";
        let headings: String = run.step_ids().map(heading).collect();
        Ok(fs::write(self.whole_log(sha), headings)?)
    }
}

impl RepoStore {
    /// The log that a commit's status names: a link to the attempt that gave its verdict.
    pub fn commit_log(&self, sha: &Sha) -> PathBuf {
        self.dir.join(format!("{sha}.log"))
    }

    /// Has the link that the status of `subject` names lead to the log in `folder`.
    pub fn point_log(&self, subject: &Subject, folder: &RunFolder) -> Result<()> {
        let Some((name, sha)) = subject.log_name().zip(subject.commit()) else { return Ok(()) };
        let link = self.dir.join(name);
        // A plain file there is the log of a row with no run folder, and not ours to write over.
        if link.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            files::move_aside(&link, &link.with_extension("earlier.log"))?;
        }
        Ok(files::repoint(&link, folder.whole_log(sha).strip_prefix(&self.dir)?)?)
    }
}
