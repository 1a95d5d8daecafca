//! The folder that a report is written to: who may read it, and which parts of it are ours.

use std::collections::BTreeSet;
use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use std::time::Duration;

use anyhow::{Result, bail};
use askama::Template;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::error::Problem;
use crate::exec::PathMask;
use crate::model::{Run, RunId, Slug};
use crate::store::{RepoStore, Store, versioned};
use crate::sys::files::{self, Durability};
use crate::sys::lock;
use crate::text;

pub const OVERVIEW: &str = "index.html";
const LEDGER: &str = ".local-ci-site.json";
/// No repo's name starts with a dash.
const ASSETS: &str = "-";
/// A verdict waits for the site no longer than this.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Audience {
    /// The user of this machine, who sees everything.
    Owner,
    /// Whoever the web server lets in: commit runs only, and no local path in our own text.
    Public,
}

/// A report's folder, which this process alone writes to for now.
pub struct ReportFolder<'a> {
    pub config: &'a Config,
    pub store: Store,
    pub audience: Audience,
    /// Set for the public.
    pub mask: Option<PathMask>,
    root: PathBuf,
    ledger: Ledger,
    lock: fs::File,
}

#[derive(Serialize, Deserialize)]
struct Ledger {
    audience: Audience,
    /// The repos whose folders we made.
    repos: BTreeSet<String>,
}

impl<'a> ReportFolder<'a> {
    pub fn is_at(root: &Path) -> bool {
        root.join(LEDGER).exists()
    }

    pub fn open(config: &'a Config, root: &Path, audience: Audience) -> Result<Self> {
        let lock = take_turn(config, audience)?;
        let ledger: Option<Ledger> = versioned::read(&root.join(LEDGER))?;
        let is_new = ledger.is_none();
        let site = Self {
            config,
            store: Store::at(config.state()),
            audience,
            mask: (audience == Audience::Public).then(|| PathMask::new(config)),
            root: root.to_owned(),
            ledger: ledger.unwrap_or(Ledger { audience, repos: BTreeSet::new() }),
            lock,
        };
        if site.ledger.audience != audience {
            let held = if audience == Audience::Owner { "published" } else { "private" };
            bail!(Problem::refused(
                format!("{} holds a {held} report, and the two kinds never mix", root.display()),
                "choose another folder, or empty that one",
            ));
        }
        if is_new {
            site.require_free(OVERVIEW)?;
            site.require_free(ASSETS)?;
            site.save_ledger()?;
        }
        site.write(&format!("{ASSETS}/site.css"), include_bytes!("assets/site.css"))?;
        site.write(&format!("{ASSETS}/run.css"), include_bytes!("assets/run.css"))?;
        site.write(&format!("{ASSETS}/site.js"), include_bytes!("assets/site.js"))?;
        Ok(site)
    }

    /// Lets a run that is waiting to publish go first.
    pub fn give_way(self) -> Result<Self> {
        drop(self.lock);
        Self::open(self.config, &self.root, self.audience)
    }

    /// Not even the name of a project that is not in the config is published.
    pub fn shows(&self, repo: &RepoStore) -> bool {
        self.audience == Audience::Owner || self.config.site_of(&repo.name).is_some()
    }

    /// Makes the repo's folder ours to write to.
    pub fn claim(&mut self, repo: &RepoStore) -> Result<()> {
        if !self.ledger.repos.contains(&repo.name) {
            self.require_free(&repo.name)?;
            self.ledger.repos.insert(repo.name.clone());
            self.save_ledger()?;
        }
        Ok(())
    }

    /// The run, if this audience may see it. A damaged record costs its own page and no more.
    pub fn run(&self, repo: &RepoStore, id: RunId) -> Option<Run> {
        let run = repo.run(id).load().ok().flatten()?;
        (self.audience == Audience::Owner || run.subject.commit().is_some()).then_some(run)
    }

    pub fn slug(&self, repo: &RepoStore) -> Option<&'a Slug> {
        self.config.repos.iter().find(|known| known.name() == repo.name).map(|known| &known.slug)
    }

    pub fn path(&self, page: &str) -> PathBuf {
        self.root.join(page)
    }

    /// The page's address from the root, if the page is there.
    pub fn link(&self, page: &str) -> Option<String> {
        self.path(page).exists().then(|| text::url_path(page))
    }

    pub fn render(&self, page: &str, template: &impl Template) -> Result<()> {
        self.write(page, template.render()?.as_bytes())
    }

    pub fn write(&self, page: &str, content: &[u8]) -> Result<()> {
        if fs::read(self.path(page)).is_ok_and(|old| old == content) {
            return Ok(());
        }
        self.place(page, |path| Ok(files::write_atomic(path, content, Durability::Cached)?))
    }

    /// Puts a file of the records at `page`. Published ones are copies, with their own permissions.
    pub fn import(&self, source: &Path, page: &str) -> Result<()> {
        self.place(page, |path| {
            if self.audience == Audience::Public || fs::hard_link(source, path).is_err() {
                let mut from = fs::File::open(source)?.into_file();
                std::io::copy(&mut from, fs::File::create_new(path)?.file_mut())?;
            }
            Ok(())
        })
    }

    /// Has `make` write the file for `page`, where its audience can then read it.
    pub fn place(&self, page: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let path = self.path(page);
        let missing: Vec<&Path> =
            path.ancestors().skip(1).take_while(|dir| !dir.exists()).collect();
        for dir in missing.into_iter().rev() {
            fs::create_dir(dir)?;
            self.set_access(dir, 0o055)?;
        }
        make(&path)?;
        self.set_access(&path, 0o044)
    }

    /// Gives other users `bits` if it is published and nothing if not, whatever the umask says.
    fn set_access(&self, path: &Path, bits: u32) -> Result<()> {
        let metadata = fs::metadata(path)?;
        let mode = match self.audience {
            Audience::Public => metadata.mode() | bits,
            // A linked file is the records' own, and the folder above it keeps others out.
            Audience::Owner if metadata.is_file() && metadata.nlink() > 1 => return Ok(()),
            Audience::Owner => metadata.mode() & !0o077,
        };
        if mode != metadata.mode() {
            fs::set_permissions(path, Permissions::from_mode(mode))?;
        }
        Ok(())
    }

    fn require_free(&self, name: &str) -> Result<()> {
        let path = self.path(name);
        if files::is_taken(&path) {
            bail!(Problem::refused(
                format!("{} is in the way, and local-ci did not make it", path.display()),
                "move it, or give the report an empty folder",
            ));
        }
        Ok(())
    }

    fn save_ledger(&self) -> Result<()> {
        self.place(LEDGER, |path| versioned::write(path, &self.ledger, Durability::Synced))
    }
}

fn take_turn(config: &Config, audience: Audience) -> Result<fs::File> {
    let name = if audience == Audience::Owner { ".web.lock" } else { ".site.lock" };
    Ok(lock::exclusive(&config.state().join(name), PATIENCE)?)
}
