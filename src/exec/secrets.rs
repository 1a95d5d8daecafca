//! The secrets of one run: what it is given, what it lacks, and what is masked.

use std::path::PathBuf;

use anyhow::Result;

use super::mask::SecretMask;
use crate::config::Repo;
use crate::error;
use crate::model::{Outcome, Trigger};
use crate::sys::Environment;

/// A variable whose name holds one of these is masked with no set-up.
const TELLING_WORDS: [&str; 4] = ["TOKEN", "SECRET", "PASSWORD", "KEY"];

#[derive(Default)]
pub struct Secrets {
    given: Vec<(String, String)>,
    /// Those that it should get, and whose files cannot be used.
    pub missing: Vec<Outcome>,
    /// It covers the repo's other secrets too, since a step may come by their files.
    pub mask: SecretMask,
    files: Vec<PathBuf>,
}

impl Secrets {
    pub fn read(repo: &Repo, trigger: Option<Trigger>) -> Result<Self> {
        let (mut secrets, mut masked) = (Self::default(), telling_values(repo));
        for (name, secret) in &repo.secrets {
            secrets.files.extend(secret.file.canonicalize().ok().filter(|file| file.is_file()));
            let (name, value) = (name.clone(), secret.read());
            masked.extend(value.iter().cloned());
            match value {
                _ if !secret.goes_to(trigger) => {}
                Ok(value) => secrets.given.push((name, value)),
                Err(problem) => {
                    let cause = error::explain(&problem.into());
                    secrets.missing.push(Outcome::SecretMissing { name, cause });
                }
            }
        }
        Ok(Self { mask: SecretMask::new(masked.iter().map(String::as_str))?, ..secrets })
    }

    pub fn add_to(&self, environment: &mut Environment) {
        for (name, value) in &self.given {
            environment.set(name, value);
        }
        // So that a sandbox can hide them.
        if !self.files.is_empty() {
            let files: Vec<_> = self.files.iter().map(|file| file.as_os_str()).collect();
            environment.set("LOCAL_CI_SECRET_FILES", files.join("\n".as_ref()));
        }
    }
}

fn telling_values(repo: &Repo) -> Vec<String> {
    let passed = repo.pass_env.iter().filter_map(|name| Some((name, std::env::var(name).ok()?)));
    let all = repo.env.0.iter().map(|(name, value)| (name, value.clone())).chain(passed);
    let is_telling = |name: &str| TELLING_WORDS.iter().any(|it| name.to_uppercase().contains(it));
    all.filter(|(name, _)| is_telling(name)).map(|(_, value)| value).collect()
}
