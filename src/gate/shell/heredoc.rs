//! Rewriting here-documents as `< 'text'`, since the grammar misreads much of what may follow `<<`.

use std::ops::Range;

/// `source` with its here-documents inlined, given where each `<<` or `<<-` and its delimiter
/// start. Of several on one line, only the first is done.
pub fn inline(source: &str, starts: &[usize]) -> String {
    let (mut rewritten, mut done) = (String::new(), 0);
    for &start in starts {
        if start < done {
            continue;
        }
        let heredoc = Heredoc::at(source, start);
        rewritten += &source[done..start];
        rewritten += &heredoc.redirect(&source[heredoc.body.clone()]);
        rewritten += &source[heredoc.rest_of_line];
        done = heredoc.end;
    }
    rewritten + &source[done..]
}

struct Heredoc {
    is_quoted: bool,
    rest_of_line: Range<usize>,
    body: Range<usize>,
    end: usize,
}

impl Heredoc {
    fn at(source: &str, start: usize) -> Self {
        let after = source[start..].trim_start_matches('<');
        let strips_tabs = after.starts_with('-');
        let after = after.strip_prefix('-').unwrap_or(after).trim_start_matches([' ', '\t']);
        let word = &after[..unquoted(after, |c| c.is_whitespace() || ";&|<>()".contains(c))];
        let delimiter = word.replace(['\'', '"', '\\'], "");

        let word_end = source.len() - after.len() + word.len();
        let line_end = word_end + unquoted(&source[word_end..], |c| c == '\n');
        let body_start = source.len().min(line_end + 1);
        let (mut body_end, mut end) = (body_start, source.len());
        for line in source[body_start..].split_inclusive('\n') {
            let text = if strips_tabs { line.trim_start_matches('\t') } else { line };
            let is_last = |rest: &&str| matches!(*rest, "" | "\n" | "\r\n" | ")\n" | ")");
            if let Some(rest) = text.strip_prefix(&delimiter).filter(is_last) {
                end = body_end + line.len() - if rest.starts_with(')') { rest.len() } else { 0 };
                break;
            }
            body_end += line.len();
        }
        Self {
            is_quoted: delimiter != word,
            rest_of_line: word_end..body_start,
            body: body_start..body_end,
            end,
        }
    }

    fn redirect(&self, body: &str) -> String {
        if self.is_quoted {
            return format!("< '{}' ", body.replace('\'', r#"'"'"'"#));
        }
        let (mut escaped, mut after_backslash) = (String::new(), false);
        for c in body.chars() {
            if c == '"' {
                escaped += if after_backslash { r"\\" } else { r"\" };
            }
            escaped.push(c);
            after_backslash = c == '\\' && !after_backslash;
        }
        format!("< \"{escaped} \" ")
    }
}

/// Where the first character outside quotes that `is_end` is, or else the length of `text`.
fn unquoted(text: &str, is_end: impl Fn(char) -> bool) -> usize {
    let (mut quote, mut previous) = (None, ' ');
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match (quote, c) {
            (None, c) if is_end(c) => return at,
            (None, '#') if previous == ' ' => {
                return text[at..].find('\n').map_or(text.len(), |length| at + length);
            }
            (None | Some('"'), '\\') => drop(chars.next()),
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), c) if open == c => quote = None,
            _ => {}
        }
        previous = c;
    }
    text.len()
}
