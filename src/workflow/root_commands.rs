//! What a script asks root to do, which a job may not.
//!
//! The job's own `sudo` decides when it is called. A forecast can only read the script, and lets that
//! same program judge each call that it finds.

use std::path::Path;

use anyhow::Result;

use super::advice::Advice;
use super::home::shims;
use crate::model::Outcome;
use crate::sys::Cmd;
use crate::text;

#[derive(Default)]
pub struct Found {
    /// The calls that are made whatever happens, and that cannot work.
    pub refused: Vec<String>,
    pub advice: Vec<Advice>,
}

/// The outcome of a step for what its shims have noted in the job's `scratch` folder, if anything.
pub fn take_refusal(scratch: &Path, skip: &str) -> Option<Outcome> {
    let all = shims::take_refusals(scratch);
    let (kind, words) = all.first()?;
    let unavailable = |advice: Advice| Some(advice.outcome(String::new()));
    match &**kind {
        "install" => {
            let packages = all.iter().filter(|(other, _)| other == kind).map(|(_, words)| &**words);
            unavailable(install_advice(&packages.collect::<Vec<_>>().join(" ")))
        }
        "python" => unavailable(Advice::for_the_owner(
            "this Python cannot be copied for a job".to_owned(),
            "put another first on PATH".to_owned(),
        )),
        _ => Some(Outcome::CannotRun { lacking: sudo_words(words), skip: skip.to_owned() }),
    }
}

pub fn in_script(script: &str) -> Found {
    let mut found = Found::default();
    for line in script
        .replace("\\\n", " ")
        .lines()
        .filter(|line| line.contains("sudo ") && !line.trim_start().starts_with('#'))
    {
        for (place, call) in line.split(['&', '|', ';']).enumerate() {
            let words = call.split(['>', '<']).next().and_then(|it| {
                shlex::split(it.trim_end_matches(" 2").trim().trim_start_matches("then "))
            });
            let words = words.unwrap_or_default();
            let Some(("sudo", rest)) = words.split_first().map(|(first, rest)| (&**first, rest))
            else {
                continue;
            };
            let plain = rest.iter().take_while(|word| !word.contains('$'));
            match judge(plain).unwrap_or_default() {
                Some((kind, words)) if kind == "install" => {
                    found.advice.push(install_advice(&words));
                }
                // A call that is indented or comes later in its line may depend on something.
                Some((_, words))
                    if place == 0 && line.starts_with("sudo ") && !words.is_empty() =>
                {
                    found.refused.push(sudo_words(&words));
                }
                _ => {}
            }
        }
    }
    found
}

/// What the job's `sudo` would refuse of these arguments. It changes nothing, and runs none of them.
fn judge<'a>(arguments: impl Iterator<Item = &'a String>) -> Result<Option<(String, String)>> {
    let scratch = tempfile::tempdir()?;
    Cmd::new("sh").arg(shims::place_sudo(scratch.path())?).args(arguments).output()?;
    Ok(shims::take_refusals(scratch.path()).into_iter().next())
}

fn install_advice(packages: &str) -> Advice {
    Advice::for_the_owner(
        "packages are missing".to_owned(),
        format!("run `sudo apt-get install {packages}`"),
    )
}

fn sudo_words(call: &str) -> String {
    format!("`sudo {}`, which \"sudo\": true allows", text::shorten(call, 24))
}
