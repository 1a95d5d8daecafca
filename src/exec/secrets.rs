//! The secrets of one run: what it is given, what it lacks, and what is masked.

use std::path::PathBuf;

use super::mask::{self, SecretMask};
use crate::config::Repo;
use crate::error;
use crate::model::{Outcome, Trigger};
use crate::sys::Environment;

/// Names the variables that are masked, so that a local-ci which a step starts masks them too.
const MASKED: &str = "LOCAL_CI_MASKED";

#[derive(Default)]
pub struct Secrets {
    pub given: Vec<(String, String)>,
    /// Those that it should get, and whose files cannot be used.
    pub missing: Vec<Outcome>,
    /// It covers the repo's other secrets too, since a step may come by their files.
    pub mask: SecretMask,
    masked_names: Vec<String>,
    files: Vec<PathBuf>,
}

impl Secrets {
    pub fn read(repo: Option<&Repo>, trigger: Option<Trigger>) -> Self {
        let (secrets, masked) = Self::with_no_mask(repo, trigger);
        Self { mask: SecretMask::new(masked.iter().map(String::as_str)), ..secrets }
    }

    /// What such a run would lack. It builds no mask, since each poll may ask.
    pub fn missing_for(repo: &Repo, trigger: Option<Trigger>) -> Vec<Outcome> {
        Self::with_no_mask(Some(repo), trigger).0.missing
    }

    /// Also gives the values to mask.
    fn with_no_mask(repo: Option<&Repo>, trigger: Option<Trigger>) -> (Self, Vec<String>) {
        let (masked_names, mut masked): (Vec<_>, Vec<_>) =
            telling_variables(repo).into_iter().unzip();
        let mut secrets = Self { masked_names, ..Self::default() };
        for (name, secret) in repo.iter().flat_map(|repo| &repo.secrets) {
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
        (secrets, masked)
    }

    pub fn add_to(&self, environment: &mut Environment) {
        for (name, value) in &self.given {
            environment.set(name, value);
        }
        let names = self.masked_names.iter().chain(self.given.iter().map(|(name, _)| name));
        let names: Vec<&str> = names.map(String::as_str).collect();
        if !names.is_empty() {
            environment.set(MASKED, names.join(" "));
        }
        // So that a sandbox can hide them.
        if !self.files.is_empty() {
            let files: Vec<_> = self.files.iter().map(|file| file.as_os_str()).collect();
            environment.set("LOCAL_CI_SECRET_FILES", files.join("\n".as_ref()));
        }
    }
}

/// The variables, other than secrets, whose values are masked.
fn telling_variables(repo: Option<&Repo>) -> Vec<(String, String)> {
    let inherited = |name: &str| Some((name.to_owned(), std::env::var(name).ok()?));
    let passed = repo.iter().flat_map(|repo| &repo.pass_env).filter_map(|name| inherited(name));
    let mut all: Vec<_> = repo.iter().flat_map(|repo| repo.env.0.clone()).chain(passed).collect();
    all.retain(|(name, _)| mask::is_telling(name));
    all.extend(std::env::var(MASKED).unwrap_or_default().split_whitespace().filter_map(inherited));
    all
}
