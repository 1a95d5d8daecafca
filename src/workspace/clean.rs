//! Making a workspace what a fresh recursive clone would be, without writing every file again.
//!
//! All that is not exactly as git last wrote it is set aside, every `.git` included. git then starts
//! from a new `.git` and writes what is missing or differs. Caches come back afterwards.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use fs_err as fs;

use super::caches::SetAside;
use super::checked_out::{CheckedOut, PlacedTree};
use super::inventory::Inventory;
use super::mirror::{Mirror, Seen};
use super::scan::Scan;
use super::{cargo, git_dir, submodules};
use crate::git::Git;
use crate::model::Sha;
use crate::store::RepoStore;
use crate::store::caches::Lane;
use crate::sys::{files, interrupt, parallel, test_hooks};
use crate::text;

pub struct Workspace {
    top: PathBuf,
    /// What we keep beside the files, out of a check's sight.
    lane_folder: PathBuf,
}

struct Filled {
    trees: Vec<PlacedTree>,
    inventory: Inventory,
    scan: Scan,
}

impl Workspace {
    pub fn new(records: &RepoStore, lane: Lane) -> Result<Self> {
        let lane_folder = fs::canonicalize(records.lane_folder(lane).path())?;
        Ok(Self { top: lane_folder.join(&records.name), lane_folder })
    }

    pub fn check_out(&self, mirror: &Mirror, sha: &Sha, seen: &Seen) -> Result<CheckedOut> {
        let mut aside = SetAside::new(&self.top, self.lane_folder.join(".aside"))?;
        let before = Inventory::take(&self.inventory_file())?;
        let swept = self.sweep(before.as_ref().unwrap_or(&Inventory::default()), &mut aside);
        test_hooks::crash_point("swept");
        let warm = before.zip(swept.ok()).and_then(|(before, swept)| {
            let filled = self.fill(mirror, sha, seen, &swept).ok()?;
            (filled.inventory.rules == before.rules).then_some(filled)
        });
        let Filled { trees, inventory, scan } = match warm {
            Some(filled) => filled,
            None => self.fill_from_nothing(mirror, sha, seen)?,
        };
        test_hooks::crash_point("checkout");
        inventory.save(&self.inventory_file())?;
        let files = scan.folders.into_iter().flat_map(|folder| folder.files).collect();
        CheckedOut::new(self.top.clone(), trees, files, Some(aside), &self.lane_folder)
    }

    /// Leaves only what the inventory vouches for.
    fn sweep(&self, inventory: &Inventory, aside: &mut SetAside) -> Result<Scan> {
        let mut scan = inventory.compare(&self.top)?;
        scan.rejected.drain(..).try_for_each(|path| aside.take(path))?;
        if !aside.has_cargo_target() && !cargo::target_beside(&self.top).exists() {
            // Cargo may be building somewhere that other workspaces use too, and it goes by dates.
            for (path, _) in
                scan.files().filter(|(path, _)| path.extension() == Some("rs".as_ref()))
            {
                fs::remove_file(self.top.join(path))?;
            }
        }
        // A commit has no empty folders, and git removes only those that it empties itself.
        for folder in scan.folders.iter().rev().filter(|folder| folder.files.is_empty()) {
            let _ = fs::remove_dir(self.top.join(&folder.path));
        }
        Ok(scan)
    }

    fn fill_from_nothing(&self, mirror: &Mirror, sha: &Sha, seen: &Seen) -> Result<Filled> {
        if let Some(outcome) = interrupt::pending() {
            anyhow::bail!("the checkout was {outcome}");
        }
        files::discard(&self.top)?;
        files::remove_tree(&self.indexes())?;
        self.fill(mirror, sha, seen, &Scan::default())
    }

    fn fill(&self, mirror: &Mirror, sha: &Sha, seen: &Seen, swept: &Scan) -> Result<Filled> {
        let trees = self.place(Path::new(""), mirror, sha, seen)?;
        if trees.len() > 1 {
            mirror.git_in(&self.top).cmd(["submodule", "--quiet", "absorbgitdirs"]).run()?;
        }
        let prefixes: Vec<&Path> = trees.iter().map(|tree| &*tree.prefix).collect();
        let scan = Scan::of(&self.top, swept, &|path, _, _| !path.ends_with(".git"))?;
        Ok(Filled { inventory: Inventory::of(&scan, &prefixes), trees, scan })
    }

    /// Puts one repository at `prefix`, and then each of its submodules in the same way.
    fn place(
        &self,
        prefix: &Path,
        mirror: &Mirror,
        sha: &Sha,
        seen: &Seen,
    ) -> Result<Vec<PlacedTree>> {
        let top: PathBuf = self.top.join(prefix).components().collect();
        match self.write_files(&top, mirror, sha, seen) {
            Err(_) if mirror.discard_if_damaged()? => {
                mirror.fetch(sha, Some(seen.refs.clone()))?;
                self.write_files(&top, mirror, sha, seen)?;
            }
            written => written?,
        }
        let git = mirror.git_in(&top);
        let wanted = submodules::wanted(&git)?;
        if top.join(".gitmodules").exists() {
            git.cmd(["submodule", "--quiet", "init"]).run()?;
        }
        let nested = parallel::map(&wanted, |submodule| {
            let place = || {
                let url = git.cmd(["config", "--get"]).arg(submodule.key("url")).answer()?;
                let url = url.context("`.gitmodules` gives it no URL that git will use")?;
                let mirror = mirror.of_submodule(&submodule.path, url, seen)?;
                let (_, seen) = mirror.fetch(&submodule.sha, None)?;
                self.place(&prefix.join(&submodule.path), &mirror, &submodule.sha, &seen)
            };
            place().with_context(|| format!("the submodule {}", submodule.path.display()))
        });
        // The mirror can write the commit's files whatever a check does to `.git`.
        let settings = git_dir::CORE_SETTINGS.map(|(key, value)| format!("core.{key}={value}"));
        let git = settings.into_iter().fold(mirror.git(), Git::setting);
        let git = git.env("GIT_WORK_TREE", mirror.dir()).env("GIT_ATTR_NOSYSTEM", "1");
        let mut trees = vec![PlacedTree { prefix: prefix.to_owned(), sha: sha.clone(), git }];
        for placed in nested {
            trees.extend(placed?);
        }
        Ok(trees)
    }

    fn write_files(&self, top: &Path, mirror: &Mirror, sha: &Sha, seen: &Seen) -> Result<()> {
        files::remove_tree(&top.join(".git"))?;
        git_dir::create(top, mirror, &seen.refs, sha)?;
        let name = text::digest([top.as_os_str().as_encoded_bytes()]);
        let (index, saved) = (top.join(".git/index"), self.indexes().join(&name[..16]));
        if files::if_present(fs::rename(&saved, &index))?.is_some() {
            // git reads again each file that is as new as the index, and the inventory has vouched.
            fs::File::open(&index)?.file().set_modified(SystemTime::now())?;
        }
        let git = mirror.git_in(top).setting("checkout.workers=0").env("GIT_ATTR_NOSYSTEM", "1");
        git.force_checkout(sha)?;
        files::create_parent(&saved)?;
        fs::copy(index, saved)?;
        git_dir::keep_lfs_files(top, mirror)
    }

    fn inventory_file(&self) -> PathBuf {
        self.lane_folder.join(".inventory")
    }

    /// A copy of each repository's index, which tells git what it wrote last time.
    fn indexes(&self) -> PathBuf {
        self.lane_folder.join(".indexes")
    }
}
