//! `actions/cache`, and its two halves.

use super::errand::{Errand, Stop};
use crate::workflow::saved::CacheName;

/// GitHub's limit.
const LONGEST_KEY: usize = 512;

pub fn restore_and_save(errand: &mut Errand<'_>) -> Result<(), Stop> {
    let name = name_in(errand)?;
    if !restore_as_asked(errand, &name)? {
        errand.caches.push(name);
    }
    Ok(())
}

pub fn restore(errand: &mut Errand<'_>) -> Result<(), Stop> {
    let name = name_in(errand)?;
    errand.output("cache-primary-key", &name.key);
    restore_as_asked(errand, &name).map(drop)
}

pub fn save(errand: &mut Errand<'_>) -> Result<(), Stop> {
    let words = errand.supplies.caches.save_and_tell(&name_in(errand)?, errand.places);
    Ok(errand.machine.note(&words)?)
}

/// Gives the key of the entry that it found. Unless it `is_wanted`, that is only looked up.
pub fn look_up(
    errand: &mut Errand<'_>,
    name: &CacheName,
    fallbacks: &[&str],
    is_wanted: bool,
) -> Result<Option<String>, Stop> {
    let Some(entry) = errand.supplies.caches.find(name, fallbacks, errand.places)? else {
        return Ok(errand
            .machine
            .note(&format!("there is no cache for `{}`", name.key))
            .map(|()| None)?);
    };
    // As on GitHub, a cache that cannot be restored is a miss.
    if let Some(Err(error)) = is_wanted.then(|| entry.restore(errand.places)) {
        return Ok(errand
            .machine
            .note(&format!("could not restore the cache: {error:#}"))
            .map(|()| None)?);
    }
    errand.machine.note(&format!("found the cache `{}`", entry.key))?;
    Ok(Some(entry.key))
}

/// Says whether it found the key itself.
fn restore_as_asked(errand: &mut Errand<'_>, name: &CacheName) -> Result<bool, Stop> {
    let inputs = errand.inputs;
    let fallbacks: Vec<&str> = inputs
        .get("restore-keys")
        .unwrap_or_default()
        .lines()
        .map(str::trim)
        .filter(|it| !it.is_empty())
        .collect();
    let Some(key) = look_up(errand, name, &fallbacks, !inputs.is_on("lookup-only"))? else {
        return if inputs.is_on("fail-on-cache-miss") {
            Err(Stop::failure("there is no such cache, and `fail-on-cache-miss` is set"))
        } else {
            Ok(false)
        };
    };
    errand.output("cache-hit", key == name.key);
    errand.output("cache-matched-key", &key);
    Ok(key == name.key)
}

fn name_in(errand: &Errand<'_>) -> Result<CacheName, Stop> {
    let (paths, key) =
        (errand.inputs.required("path")?.to_owned(), errand.inputs.required("key")?.to_owned());
    if key.contains(',') || key.len() > LONGEST_KEY {
        return Err(Stop::failure(format!(
            "a cache's key may have no comma, and at most {LONGEST_KEY} characters"
        )));
    }
    Ok(CacheName { paths, key })
}
