//! Our own JSON records. Each says which version of its format it is in.

use std::path::Path;

use anyhow::{Context, Result, bail};
use fs_err as fs;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Problem, ProblemKind};
use crate::sys::files::{self, Durability};

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Stamped<'a, T> {
    version: u32,
    #[serde(flatten)]
    record: &'a T,
}

#[derive(Deserialize)]
struct Header {
    version: u32,
}

/// One line of JSON.
pub fn encode<T: Serialize>(record: &T) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(&Stamped { version: VERSION, record })?;
    line.push(b'\n');
    Ok(line)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8], path: &Path) -> Result<T> {
    let damaged = || format!("{} is damaged", path.display());
    let Header { version } = serde_json::from_slice(bytes).with_context(damaged)?;
    if version > VERSION {
        bail!(Problem::new(
            ProblemKind::NewerFormat,
            format!(
                "{} is in format version {version}, and this local-ci reads up to {VERSION}",
                path.display()
            ),
            "upgrade local-ci",
        ));
    }
    serde_json::from_slice(bytes).with_context(damaged)
}

pub fn write<T: Serialize>(path: &Path, record: &T, durability: Durability) -> Result<()> {
    files::create_parent(path)?;
    Ok(files::write_atomic(path, &encode(record)?, durability)?)
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    files::if_present(fs::read(path))?.map(|bytes| decode(&bytes, path)).transpose()
}

/// The records in `dir` that can be read, in no set order.
pub fn read_all<T: DeserializeOwned>(dir: &Path) -> Vec<T> {
    let records = files::paths_in(dir).filter(|path| path.extension() == Some("json".as_ref()));
    records.filter_map(|path| read(&path).ok()?).collect()
}
