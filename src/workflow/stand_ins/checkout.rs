//! `actions/checkout`.

use std::path::{Component, Path, PathBuf};

use super::errand::{Errand, Stop};
use crate::model::Slug;
use crate::workflow::machine::CheckoutRequest;
use crate::workspace::{Extent, OtherRepo};

pub fn run(errand: &mut Errand<'_>) -> Result<(), Stop> {
    let (inputs, github) = (errand.inputs, errand.github.clone());
    let is_other = |name: &&str| !name.eq_ignore_ascii_case(&github.text_at("repository"));
    let other = inputs.get("repository").filter(is_other).map(|name| {
        let slug = name.parse::<Slug>().ok().filter(|slug| slug.path().len() == name.len());
        let slug = slug.ok_or_else(|| {
            Stop::failure(format!("`{name}` is no repository; write `owner/repo`"))
        })?;
        let token = inputs.get("token").unwrap_or_default().to_owned();
        Ok::<_, Stop>(OtherRepo {
            url: format!("{}/{}", github.text_at("server_url"), slug.path()),
            token,
        })
    });
    let (other, given) = (other.transpose()?, inputs.get("ref").unwrap_or_default());
    let head = ["event", "pull_request", "head"]
        .iter()
        .fold(github.clone(), |it, key| it.get(key).cloned().unwrap_or_default());
    let is_pulls_head = [
        head.text_at("ref"),
        format!("refs/heads/{}", head.text_at("ref")),
        github.text_at("ref").replace("/merge", "/head"),
    ];
    let name = match given {
        _ if other.is_some() || given.is_empty() => given.to_owned(),
        _ if ["sha", "ref", "ref_name"].iter().any(|key| github.text_at(key) == given) => {
            String::new()
        }
        // Origin's branch may have moved on, or the commit may not be pushed yet.
        _ if is_pulls_head.iter().any(|it| it == given) => head.text_at("sha"),
        _ => given.to_owned(),
    };
    let branch = github.text_at("ref").strip_prefix("refs/heads/").map(String::from);
    let submodules = match inputs.get("submodules").map(str::to_lowercase).as_deref() {
        Some("recursive") => u8::MAX,
        given => u8::from(given == Some("true")),
    };
    let request = CheckoutRequest {
        place: place(inputs.get("path").unwrap_or_default(), &errand.places.workspace)?,
        branch: branch
            .filter(|it| other.is_none() && name.is_empty() && *it != github.text_at("sha")),
        extent: Extent { submodules, lfs: inputs.is_on("lfs") },
        other,
        name,
    };
    let sha = errand.machine.check_out(&request)?;
    errand.output("commit", sha);
    errand.output("ref", inputs.get("ref").map_or_else(|| github.text_at("ref"), String::from));
    Ok(())
}

/// Where `path` is below the workspace.
fn place(path: &str, workspace: &Path) -> Result<PathBuf, Stop> {
    let parts = Path::new(path).strip_prefix(workspace).unwrap_or(Path::new(path)).components();
    let parts = parts.filter(|part| *part != Component::CurDir);
    let below: Option<PathBuf> =
        parts.map(|part| matches!(part, Component::Normal(_)).then_some(part)).collect();
    below.ok_or_else(|| Stop::failure("`path` is outside the workspace"))
}
