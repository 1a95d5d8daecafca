//! What a workflow's job may check out beside the commit itself: another ref, or another repository.

use std::path::Path;

use anyhow::Result;
use base64::Engine as _;

use super::{CommitSource, Fetched};
use crate::git::Git;
use crate::git::refs::Refs;
use crate::model::Sha;
use crate::workspace::clean::{Order, Workspace};
use crate::workspace::extent::Extent;

pub struct OtherRepo {
    pub url: String,
    /// With none it must be public, as on GitHub. The machine's own sign-in is not offered.
    pub token: String,
}

impl CommitSource {
    /// The commit of origin's that `name` stands for, fetched if need be.
    pub fn find_for_job(&self, fetched: &Fetched, name: &str) -> Result<Option<Sha>> {
        let Some(sha) = commit_named(fetched.refs(), name) else { return Ok(None) };
        let (mirror, _turn) = (self.mirror()?, self.take_turn()?);
        if mirror.git().commit(sha.as_str())?.is_none() {
            mirror.adding_objects(|| mirror.bring_from_origin([&sha]))?;
        }
        Ok(Some(sha))
    }

    /// A clone at `top` that is not kept. `scratch` is a folder of ours.
    pub fn clone_for_job(
        &self,
        fetched: &Fetched,
        sha: &Sha,
        extent: Extent,
        [top, scratch]: [&Path; 2],
    ) -> Result<()> {
        let (mirror, _turn) = (self.mirror()?, self.take_turn()?);
        Workspace::clone_once(top, scratch, Order { mirror, sha, seen: &fetched.seen, extent })
    }

    /// The same for another repository. `None` if that has nothing called `name`.
    pub fn clone_other(
        &self,
        other: &OtherRepo,
        name: &str,
        extent: Extent,
        [top, scratch]: [&Path; 2],
    ) -> Result<Option<Sha>> {
        let mut git = Git::at(Path::new("/")).setting("credential.helper=").with_lfs();
        if !other.token.is_empty() {
            let sign_in =
                base64::prelude::BASE64_STANDARD.encode(format!("x-access-token:{}", other.token));
            // A setting would put it on the command line.
            git = (git
                .env("GIT_CONFIG_COUNT", "1")
                .env("GIT_CONFIG_KEY_0", format!("http.{}.extraheader", other.url)))
            .env("GIT_CONFIG_VALUE_0", format!("Authorization: Basic {sign_in}"));
        }
        let (mirror, _turn) = (self.mirror()?.beside(git, &other.url), self.take_turn()?);
        let refs = mirror.origin.refs()?;
        let Some(sha) = commit_named(&refs, name) else { return Ok(None) };
        let (_, seen) = mirror.fetch(&sha, Some(refs))?;
        Workspace::clone_once(
            top,
            scratch,
            Order { mirror: &mirror, sha: &sha, seen: &seen, extent },
        )?;
        Ok(Some(sha))
    }
}

/// No name is the default branch.
fn commit_named(refs: &Refs, name: &str) -> Option<Sha> {
    let name = Some(name).filter(|it| !it.is_empty()).or(refs.default_branch())?;
    name.parse().ok().or_else(|| refs.branch(name).or_else(|| refs.tag_or_full_ref(name)).cloned())
}
