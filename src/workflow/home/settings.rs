//! The copies that a job gets of the files which may name a mirror or a proxy.

use std::fmt::Write as _;
use std::path::Path;

use anyhow::Result;
use regex::Regex;
use serde_json::{Value, json};

use super::real::in_real_home;
use crate::git::{self, Git};
use crate::sys::Environment;

const COMPOSER: &str = ".config/composer/config.json";
const FILES: [&str; 19] = [
    ".bundle/config",
    ".bunfig.toml",
    ".cargo/config",
    ".cargo/config.toml",
    ".condarc",
    COMPOSER,
    ".config/go/env",
    ".config/mise/config.toml",
    ".config/pip/pip.conf",
    ".config/pnpm/rc",
    ".config/uv/uv.toml",
    ".curlrc",
    ".gemrc",
    ".npmrc",
    ".pip/pip.conf",
    ".tool-versions",
    ".wgetrc",
    ".yarnrc",
    ".yarnrc.yml",
];

/// A token for GitHub, or a line that says where to install.
const LEFT_OUT: &str = r"(?m)\b(?:gh[pousr]|github_pat)_[A-Za-z0-9_]+|^[ \t]*(?:GOBIN|GOPATH|prefix|target|user)[ \t]*=.*$";
/// What a private mirror is signed in to with.
const CREDENTIAL: &str = r#"(?i-u)(?:token|password|_auth|authident)"?[ \t]*[=:][ \t]*["']?([!#-&(-+\--~]{6,})|://[!-.0-9;-?A-~]+:([!-.0-?A-~]{6,})@"#;

pub struct Settings {
    /// By their paths in a home.
    pub copies: Vec<(&'static str, String)>,
    /// What is in them that no log may show.
    pub credentials: Vec<String>,
}

impl Settings {
    pub fn read(real: &Environment) -> Result<Self> {
        let copy = |name| Some((name, std::fs::read_to_string(in_real_home(real, name)?).ok()?));
        let (mut copies, mut credentials) =
            (FILES.into_iter().filter_map(copy).collect::<Vec<_>>(), Vec::new());
        if !copies.is_empty() {
            let (left_out, credential) = (Regex::new(LEFT_OUT)?, Regex::new(CREDENTIAL)?);
            for (name, content) in &mut copies {
                if *name == COMPOSER {
                    let all: Value = serde_json::from_str(content).unwrap_or_default();
                    *content =
                        json!({ "repositories": all.get("repositories").unwrap_or(&json!([])) })
                            .to_string();
                }
                *content = left_out.replace_all(content, "").into_owned();
                let found =
                    credential.captures_iter(content).filter_map(|it| it.get(1).or(it.get(2)));
                credentials.extend(
                    found.map(|it| it.as_str().to_owned()).filter(|it| !it.starts_with('$')),
                );
            }
        }
        copies.push((".gitconfig", of_git()?));
        Ok(Self { copies, credentials })
    }
}

/// Less any that signs in. On GitHub a job has no name, hook or alias of the user's either.
fn of_git() -> Result<String> {
    let ask =
        Git::at(Path::new("/")).cmd(["config", "--global", "--includes", "--null", "--get-regexp"]);
    let listing = ask.arg(r"^(url|http|protocol|safe)\.").answer()?.unwrap_or_default();
    let mut content = String::new();
    for (key, value) in listing.split('\0').filter_map(|setting| setting.split_once('\n')) {
        let Some((section, name)) = key.rsplit_once('.') else { continue };
        let (section, url) = section.split_once('.').unwrap_or((section, ""));
        if git::without_credentials(url) == url && !matches!(name, "extraheader" | "cookiefile") {
            let url =
                if url.is_empty() { String::new() } else { format!(" {}", git::config_text(url)) };
            writeln!(content, "[{section}{url}]\n\t{name} = {}", git::config_text(value))?;
        }
    }
    Ok(content)
}
