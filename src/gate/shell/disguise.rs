//! Hiding from the grammar what it trips on. Only the parser sees the result: words are taken from
//! the line itself.

/// On a broken pipeline the parser's memory grows with the square of the number of stages.
const PIPES_SHOWN: usize = 500;

/// `source` with each such thing swapped for another of the same length and shape.
pub fn disguise(source: &str) -> Vec<u8> {
    // Its scanner hands characters to C functions that take only bytes.
    let mut bytes: Vec<u8> =
        source.bytes().map(|byte| if matches!(byte, 1..128) { byte } else { b'x' }).collect();

    // It reads on past the end of the command after these: `echo ==`, `[ \( a \) ]`, `>f <<<x`.
    let swaps = [(" ==", " !="), (" =~", " !="), ("[ \\(", "x \\("), ("<<<", "<  ")];
    let has_regex = source.contains("[[");
    for (from, to) in swaps.into_iter().filter(|&(from, _)| from != " =~" || !has_regex) {
        for (at, _) in source.match_indices(from) {
            bytes[at..at + to.len()].copy_from_slice(to.as_bytes());
        }
    }

    let is_pipe =
        |&at: &usize| !source[..at].ends_with(['|', '>']) && !source[at..].starts_with("||");
    for at in source.match_indices('|').map(|(at, _)| at).filter(is_pipe).skip(PIPES_SHOWN) {
        bytes[at] = b'&';
        if source[at..].starts_with("|&") {
            bytes[at + 1] = b' ';
        }
    }
    bytes
}
