//! Reading the JSON files that people write, with errors that name the file, the key and the fix.

use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::error::Category;

use crate::error::Problem;
use crate::sys::files;
use crate::text;

const MAX_BYTES: u64 = 1 << 20;

/// The file's text less any byte-order mark; `None` if there is no such file. Errors call it `name`.
pub fn read(path: &Path, name: &str) -> Result<Option<String>, Problem> {
    let refuse = |fault: &str, fix: &str| Problem::refused(format!("{name}: {fault}"), fix);
    let unreadable = |error: std::io::Error| refuse(&error.to_string(), "make it readable");
    let Some(metadata) = files::if_present(path.metadata()).map_err(unreadable)? else {
        return Ok(None);
    };
    if !metadata.is_file() {
        return Err(refuse("not a regular file", "put a file there"));
    }
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).map_err(unreadable)?;
    file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(refuse("over the limit of 1 MiB", "make it smaller"));
    }
    let source =
        str::from_utf8(&bytes).map_err(|_| refuse("not UTF-8 text", "save it as UTF-8"))?;
    Ok(Some(source.trim_start_matches('\u{feff}').to_owned()))
}

pub fn parse<T: DeserializeOwned>(source: &str, name: &str) -> Result<T, Problem> {
    let mut reader = serde_json::Deserializer::from_str(source);
    let value = serde_path_to_error::deserialize(&mut reader)
        .map_err(|error| explain(name, &error.path().to_string(), error.inner()))?;
    reader.end().map_err(|error| explain(name, ".", &error))?;
    Ok(value)
}

/// [`read`], then [`parse`].
pub fn load<T: DeserializeOwned>(path: &Path, name: &str) -> Result<Option<T>, Problem> {
    read(path, name)?.map(|source| parse(&source, name)).transpose()
}

fn explain(name: &str, key: &str, error: &serde_json::Error) -> Problem {
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(what, _)| what);
    let line = error.line();
    if error.is_eof() {
        return Problem::refused(
            format!("{name}, line {line}: not valid JSON: it ends too soon"),
            "close every quote, [ and {; an empty file needs {}",
        );
    }
    if error.classify() != Category::Data {
        return Problem::refused(
            format!("{name}, line {line}, column {}: not valid JSON: {message}", error.column()),
            "JSON takes straight double quotes, and no comments or trailing commas",
        );
    }
    // serde puts the key at fault, then the keys that it knows, in backticks.
    let words: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let (fault, fix) = match words.split_first() {
        Some((word, known)) if message.starts_with("unknown ") => {
            let noun = if message.starts_with("unknown field") { "key" } else { "value" };
            let fix = match text::nearest(word, known.iter().copied()) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!("the {noun}s are {}", known.join(", ")),
            };
            (format!("unknown {noun} `{word}`"), fix)
        }
        Some((word, _)) if message.starts_with("missing field") => {
            (format!("the key `{word}` is missing"), format!("add \"{word}\""))
        }
        Some((word, _)) if message.starts_with("duplicate field") => {
            (format!("the key `{word}` is there twice"), "keep one".to_owned())
        }
        _ => match (message.rsplit_once("; "), message.rsplit_once(", expected ")) {
            (_, Some((fault, wanted))) => {
                (fault.to_owned(), format!("write {}", in_json_terms(wanted)))
            }
            (Some((fault, fix)), _) => (fault.to_owned(), fix.to_owned()),
            _ => (message.to_owned(), "change that value".to_owned()),
        },
    };
    let key = if key == "." { String::new() } else { format!("{key}: ") };
    Problem::refused(format!("{name}, line {line}: {key}{fault}"), fix)
}

fn in_json_terms(wanted: &str) -> &str {
    match wanted {
        "a sequence" => "a list, in [ ]",
        "a string" | "path string" => "text, in double quotes",
        "a boolean" => "true or false, with no quotes",
        "usize" => "a whole number, with no quotes",
        "a nonzero usize" => "a whole number from 1 up",
        _ if wanted == "a map" || wanted.starts_with("struct ") => "an object, in { }",
        _ => wanted,
    }
}
