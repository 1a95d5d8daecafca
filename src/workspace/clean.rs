//! Making a workspace what a fresh recursive clone would be, without writing every file again.
//!
//! All that is not exactly as git last wrote it is set aside, every `.git` included. git then starts
//! from a new `.git` and writes what is missing or differs. Caches come back afterwards.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use fs_err as fs;

use super::caches::{SetAside, is_dated_in_the_future};
use super::checked_out::{CheckedOut, PlacedTree};
use super::extent::{Brought, Extent};
use super::inventory::Inventory;
use super::mirror::{Mirror, Seen};
use super::scan::Scan;
use super::{cargo, git_dir, lfs, submodules};
use crate::git::Git;
use crate::model::Sha;
use crate::store::RepoStore;
use crate::store::caches::{STEP_CACHES, WorkspaceId};
use crate::sys::{files, interrupt, parallel, test_hooks};
use crate::text;

// Our own names in the lane's folder.
const ASIDE: &str = ".aside";
const PARKED: &str = ".parked";
/// That of the last checkout.
const EXTENT: &str = ".extent";
const INVENTORY: &str = ".inventory";
/// A copy of each repository's index, which tells git what it wrote last time.
const INDEXES: &str = ".indexes";

pub struct Workspace {
    pub top: PathBuf,
    /// What we keep beside the files, out of a check's sight.
    lane_folder: PathBuf,
}

/// What to check out.
#[derive(Clone, Copy)]
pub struct Order<'a> {
    pub mirror: &'a Mirror,
    pub sha: &'a Sha,
    pub seen: &'a Seen,
    pub extent: Extent,
}

struct Filled {
    trees: Vec<PlacedTree>,
    inventory: Inventory,
    scan: Scan,
    brought: Brought,
}

impl Workspace {
    pub fn new(records: &RepoStore, id: WorkspaceId) -> Result<Self> {
        let lane_folder = fs::canonicalize(records.lane_folder(id).path())?;
        Ok(Self { top: lane_folder.join(&records.name), lane_folder })
    }

    /// Where its files are while a job has an empty folder in their place.
    pub fn parked(&self) -> PathBuf {
        self.lane_folder.join(PARKED)
    }

    pub fn unpark(&self) -> Result<()> {
        files::open_up(&self.lane_folder, &fs::metadata(&self.lane_folder)?)?;
        if files::is_real_dir(&self.parked()) {
            files::discard(&self.top)?;
            fs::rename(self.parked(), &self.top)?;
        }
        Ok(())
    }

    /// For one checkout at `top` that is not kept. `scratch` is a folder of ours.
    pub fn clone_once(top: &Path, scratch: &Path, order: Order<'_>) -> Result<()> {
        let workspace = Self { top: top.to_owned(), lane_folder: scratch.to_owned() };
        workspace.fill_from_nothing(order).map(drop)
    }

    /// `None` if there has been no checkout.
    pub fn last_extent(&self) -> Option<Extent> {
        serde_json::from_slice(&fs::read(self.lane_folder.join(EXTENT)).ok()?).ok()
    }

    /// Makes it a fresh clone, whatever is beside it.
    pub fn check_out(&self, order: Order<'_>) -> Result<CheckedOut> {
        self.unpark()?;
        let aside = SetAside::new(&self.top, self.lane_folder.join(ASIDE));
        // With no inventory the last checkout did not finish, so no step has been here since.
        let before = Inventory::take(&self.lane_folder.join(INVENTORY))?;
        let swept = before.as_ref().and_then(|before| self.sweep(before, &aside).ok());
        test_hooks::crash_point("swept");
        let warm = before.zip(swept).and_then(|(before, swept)| {
            let filled = self.fill(order, &swept).ok()?;
            (filled.inventory.rules == before.rules).then_some(filled)
        });
        let Filled { trees, inventory, scan, brought } = match warm {
            Some(filled) => filled,
            None => self.fill_from_nothing(order)?,
        };
        test_hooks::crash_point("checkout");
        inventory.save(&self.lane_folder.join(INVENTORY))?;
        if self.last_extent() != Some(order.extent) {
            fs::write(self.lane_folder.join(EXTENT), serde_json::to_vec(&order.extent)?)?;
        }
        let files = scan.folders.into_iter().flat_map(|folder| folder.files).collect();
        let checked_out =
            CheckedOut::new(self.top.clone(), trees, files, Some(aside), &self.lane_folder)?;
        Ok(CheckedOut { brought, ..checked_out })
    }

    /// Leaves only what the inventory vouches for.
    fn sweep(&self, inventory: &Inventory, aside: &SetAside) -> Result<Scan> {
        aside.clear()?;
        let scan = inventory.compare(&self.top)?;
        scan.rejected.iter().try_for_each(|path| aside.take(path))?;
        aside.seal(&inventory.paths)?;
        let is_rust = |path: &&PathBuf| path.extension() == Some("rs".as_ref());
        let rust: Vec<&PathBuf> = scan.files().map(|(path, _)| path).filter(is_rust).collect();
        if !rust.is_empty()
            && !cargo::target_beside(&self.top).exists()
            && aside.cargo_targets().is_empty()
        {
            // Cargo may be building somewhere that other workspaces use too, and it goes by dates.
            rust.iter().try_for_each(|path| fs::remove_file(self.top.join(path)))?;
        }
        // A commit has no empty folders, and git removes only those that it empties itself.
        for folder in scan.folders.iter().rev().filter(|folder| folder.files.is_empty()) {
            let _ = fs::remove_dir(self.top.join(&folder.path));
        }
        Ok(scan)
    }

    /// Removes what checks left beside the files, such as `../build`, which a fresh clone would lack.
    pub fn sweep_beside(&self) -> Result<()> {
        for entry in fs::read_dir(&self.lane_folder)? {
            let path = entry?.path();
            if path.ends_with(STEP_CACHES) && files::is_real_dir(&path) {
                files::open_up(&path, &fs::metadata(&path)?)?;
                files::paths_in(&path)
                    .filter(|it| is_dated_in_the_future(it))
                    .try_for_each(|it| files::discard(&it))?;
                continue;
            }
            let stays = path == self.top
                || [ASIDE, INDEXES, INVENTORY, EXTENT].iter().any(|ours| path.ends_with(ours))
                || files::is_discarded(&path)
                || cargo::is_target_folder(&path)
                    && cargo::keep_only_dependencies(&path, &self.top).unwrap_or(false)
                    && !is_dated_in_the_future(&path);
            if !stays {
                files::discard(&path)?;
            }
        }
        Ok(())
    }

    fn fill_from_nothing(&self, order: Order<'_>) -> Result<Filled> {
        if let Some(outcome) = interrupt::pending() {
            anyhow::bail!("the checkout was {outcome}");
        }
        files::discard(&self.top)?;
        files::remove_tree(&self.lane_folder.join(INDEXES))?;
        self.fill(order, &Scan::default())
    }

    fn fill(&self, order: Order<'_>, swept: &Scan) -> Result<Filled> {
        let trees = self.place(Path::new(""), order)?;
        if trees.len() > 1 {
            order.mirror.git_in(&self.top).cmd(["submodule", "--quiet", "absorbgitdirs"]).run()?;
        }
        let prefixes: Vec<&Path> = trees.iter().map(|tree| &*tree.prefix).collect();
        let scan = Scan::of(&self.top, swept, &|path, _, _| !path.ends_with(".git"))?;
        let has_lfs =
            scan.files().filter(|(path, _)| path.ends_with(".gitattributes")).any(|(path, _)| {
                fs::read_to_string(self.top.join(path)).is_ok_and(|it| it.contains("filter=lfs"))
            });
        let brought = Brought::new(order.extent, self.top.join(".gitmodules").exists(), has_lfs);
        Ok(Filled { inventory: Inventory::of(&scan, &prefixes, brought), trees, scan, brought })
    }

    /// Puts one repository at `prefix`, and then each of its submodules in the same way.
    fn place(&self, prefix: &Path, order: Order<'_>) -> Result<Vec<PlacedTree>> {
        let Order { mirror, sha, seen, extent } = order;
        let top: PathBuf = self.top.join(prefix).components().collect();
        match self.write_files(&top, order) {
            Err(_) if mirror.discard_if_damaged()? => {
                mirror.fetch(sha, Some(seen.refs.clone()))?;
                self.write_files(&top, order)?;
            }
            written => written?,
        }
        let git = mirror.git_in(&top);
        let mut inside = Vec::new();
        if extent.submodules > 0 && top.join(".gitmodules").exists() {
            inside = submodules::wanted(&git)?;
            git.cmd(["submodule", "--quiet", "init"]).run()?;
        }
        let nested = parallel::map(&inside, |submodule| {
            let place = || {
                let url = git.cmd(["config", "--get"]).arg(submodule.key("url")).answer()?;
                let url = url.context("`.gitmodules` gives it no URL that git will use")?;
                let mirror = mirror.of_submodule(&submodule.path, url, seen)?;
                let (_, seen) = mirror.fetch(&submodule.sha, None)?;
                let order = Order {
                    mirror: &mirror,
                    sha: &submodule.sha,
                    seen: &seen,
                    extent: extent.below(),
                };
                self.place(&prefix.join(&submodule.path), order)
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

    fn write_files(
        &self,
        top: &Path,
        Order { mirror, sha, seen, extent }: Order<'_>,
    ) -> Result<()> {
        files::remove_tree(&top.join(".git"))?;
        git_dir::create(top, mirror, &seen.refs, sha)?;
        let name = text::digest([top.as_os_str().as_encoded_bytes()]);
        let (index, saved) =
            (top.join(".git/index"), self.lane_folder.join(INDEXES).join(&name[..16]));
        if files::if_present(fs::rename(&saved, &index))?.is_some() {
            // git reads again each file that is as new as the index, and the inventory has vouched.
            fs::File::open(&index)?.file().set_modified(SystemTime::now())?;
        }
        let git = mirror.git_in(top).setting("checkout.workers=0").env("GIT_ATTR_NOSYSTEM", "1");
        if extent.lfs { git } else { git.without_lfs() }.force_checkout(sha)?;
        files::create_parent(&saved)?;
        fs::copy(index, saved)?;
        lfs::keep_new_files(&top.join(".git"), mirror)
    }
}
