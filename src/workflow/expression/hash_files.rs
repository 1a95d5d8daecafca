//! `hashFiles`.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use sha2::{Digest as _, Sha256};

use crate::text;
use crate::workflow::search::Search;

/// The hash of the hashes of the files in `top` that the patterns find; empty if there are none.
pub fn in_folder(top: &Path, patterns: &[String]) -> Result<String, String> {
    let search = Search::new(patterns.iter().flat_map(|it| it.lines()), top, top)?
        .keeping_to(|root| root.starts_with(top));
    let (mut whole, mut has_any) = (Sha256::new(), false);
    for file in search.files().iter().filter(|file| file.is_file()) {
        let hash =
            hash_of(file).map_err(|error| format!("`hashFiles` could not read a file: {error}"))?;
        whole.update(hash);
        has_any = true;
    }
    Ok(if has_any { text::hex(whole.finalize().into()) } else { String::new() })
}

fn hash_of(file: &Path) -> io::Result<[u8; 32]> {
    let (mut reader, mut hasher) = (BufReader::new(File::open(file)?), Sha256::new());
    while let piece @ [_, ..] = reader.fill_buf()? {
        let length = piece.len();
        hasher.update(piece);
        reader.consume(length);
    }
    Ok(hasher.finalize().into())
}
