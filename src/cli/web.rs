use std::path::PathBuf;

use anyhow::{Result, bail};

use super::shared;
use crate::error::{Exit, Problem};
use crate::report::out::{self, PLAIN};
use crate::report::web;
use crate::sys::desktop;

/// Write every run as a static site, print its path and open it in a browser
///
/// The report is private: it shows local paths and working-directory runs. Pages of runs that have
/// not changed are left as they are.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  local-ci web --out ~/ci-report --no-open")]
pub struct Args {
    /// Write it here [default: `.web` in the state folder]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Bring the config's `site` up to date instead, with all earlier runs
    #[arg(long, conflicts_with = "out")]
    publish: bool,
    /// Only print the path
    #[arg(long)]
    no_open: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let config = shared::load_config()?;
        let root = match (self.out, &config.site) {
            (Some(out), _) => std::path::absolute(out)?,
            (None, Some(site)) if self.publish => site.dir.clone(),
            (None, None) if self.publish => bail!(Problem::refused(
                format!("{} has no `site`", config.file.display()),
                r#"add "site": {"dir": "/srv/ci", "url": "https://ci.example.com"}"#,
            )),
            (None, _) => web::own_folder(&config),
        };
        let index = web::build(&config, &root)?;
        out::say(out::paint(PLAIN, index.display()));
        if !self.no_open && !self.publish && desktop::is_present() {
            desktop::open(&index)?;
        }
        Ok(Exit::Ok)
    }
}
