//! A new `.git` for every run, so that nothing a check did to the last one has to be undone.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;

use anyhow::Result;
use fs_err as fs;

use super::lfs;
use super::mirror::Mirror;
use crate::git::config_text;
use crate::git::refs::Refs;
use crate::model::Sha;
use crate::sys::files;

/// Whatever the machine's own config says, these decide which bytes a file gets and whether git
/// looks at it.
pub const CORE_SETTINGS: [(&str, &str); 6] = [
    ("autocrlf", "false"),
    ("eol", "lf"),
    ("attributesFile", "/dev/null"),
    ("sparseCheckout", "false"),
    ("splitIndex", "false"),
    ("ignoreStat", "false"),
];

/// Makes what `git clone` and `git checkout SHA` would, less the index. It stands alone, so git works
/// in a sandbox or container that sees only `top`.
pub fn create(top: &Path, mirror: &Mirror, refs: &Refs, sha: &Sha) -> Result<()> {
    let (git, dir) = (mirror.git_in(top), top.join(".git"));
    fs::create_dir_all(top)?;
    let init = git.cmd(["init", "--quiet", "--template=", "--object-format=sha1"]);
    init.env("GIT_DEFAULT_REF_FORMAT", "files").run()?;
    for folder in ["hooks", "info", "refs/remotes/origin"] {
        fs::create_dir_all(dir.join(folder))?;
    }
    files::link_tree(&mirror.dir().join("objects"), &dir.join("objects"))?;
    lfs::link_files(mirror, &dir)?;
    files::if_present(fs::copy(mirror.dir().join("shallow"), dir.join("shallow")))?;
    fs::write(dir.join("packed-refs"), packed(refs))?;
    if let Some(default) = refs.default_branch() {
        let target = format!("ref: refs/remotes/origin/{default}\n");
        fs::write(dir.join("refs/remotes/origin/HEAD"), target)?;
    }
    fs::write(dir.join("HEAD"), format!("{sha}\n"))?;
    let config = config(mirror.public_url().as_deref(), refs.default_branch());
    Ok(fs::File::options().append(true).open(dir.join("config"))?.write_all(config.as_bytes())?)
}

/// Has the checkout at `top`, which is at `sha`, be on a branch of that name.
pub fn put_on_branch(top: &Path, branch: &str, sha: &Sha) -> Result<()> {
    let (dir, name) = (top.join(".git"), format!("refs/heads/{branch}"));
    files::create_parent(&dir.join(&name))?;
    fs::write(dir.join(&name), format!("{sha}\n"))?;
    Ok(fs::write(dir.join("HEAD"), format!("ref: {name}\n"))?)
}

fn packed(refs: &Refs) -> String {
    let own = refs.branches().filter(|(name, _)| Some(*name) == refs.default_branch());
    let mut lines = String::new();
    let mut add = |below: &str, (name, sha): (&str, &Sha)| {
        let _ = writeln!(lines, "{sha} refs/{below}/{name}");
    };
    own.for_each(|branch| add("heads", branch));
    refs.branches().for_each(|branch| add("remotes/origin", branch));
    refs.tags().for_each(|tag| add("tags", tag));
    lines
}

fn config(url: Option<&str>, default: Option<&str>) -> String {
    let mut lines = vec!["[core]".to_owned()];
    lines.extend(CORE_SETTINGS.map(|(key, value)| format!("\t{key} = {value}")));
    lines.push("[submodule]\n\tactive = .".to_owned());
    if let Some(url) = url {
        lines.push(format!("[remote \"origin\"]\n\turl = {}", config_text(url)));
        lines.push("\tfetch = +refs/heads/*:refs/remotes/origin/*".to_owned());
    }
    if let Some(branch) = default {
        let (name, merge) = (config_text(branch), config_text(&format!("refs/heads/{branch}")));
        lines.push(format!("[branch {name}]\n\tremote = origin\n\tmerge = {merge}"));
    }
    lines.join("\n") + "\n"
}
