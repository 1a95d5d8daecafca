//! Making a log safe to show: colours stay, and every other escape code goes.

use std::fmt::Write;

use anstyle_parse::{Params, Parser, Perform};

use crate::text;

/// Takes a log in pieces of any size.
#[derive(Default)]
pub struct Sanitiser {
    parser: Parser,
    /// Whether the parser may be in the middle of a code or a character.
    is_mid_line: bool,
}

struct Kept<'a>(&'a mut String);

impl Sanitiser {
    /// Text with colour codes, tabs, line feeds and carriage returns, and no other control.
    pub fn feed(&mut self, bytes: &[u8]) -> String {
        let mut safe = String::with_capacity(bytes.len());
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let line = piece.strip_suffix(b"\n");
            let content = line.unwrap_or(piece);
            match str::from_utf8(content) {
                Ok(plain) if !self.is_mid_line && !plain.contains(text::is_unprintable) => {
                    safe.push_str(plain);
                }
                _ => {
                    self.is_mid_line = true;
                    for &byte in content {
                        self.parser.advance(&mut Kept(&mut safe), byte);
                    }
                }
            }
            if line.is_some() {
                safe.push('\n');
                // A code that was never finished must not swallow the lines after it.
                if std::mem::take(&mut self.is_mid_line) {
                    self.parser = Parser::default();
                }
            }
        }
        safe
    }
}

/// One line of a log as it would last have stood on a terminal, with its colour codes.
pub fn final_form(line: &[u8]) -> String {
    let safe = Sanitiser::default().feed(line);
    let safe = safe.trim_end_matches(['\r', '\n']);
    safe.rsplit('\r').find(|part| !without_colour(part).is_empty()).unwrap_or_default().to_owned()
}

pub fn without_colour(safe: &str) -> String {
    anstream::adapter::strip_str(safe).to_string()
}

impl Perform for Kept<'_> {
    fn print(&mut self, c: char) {
        self.0.push(if text::is_unprintable(c) { char::REPLACEMENT_CHARACTER } else { c });
    }

    fn execute(&mut self, byte: u8) {
        if matches!(byte, b'\t' | b'\r') {
            self.0.push(byte.into());
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], ignore: bool, action: u8) {
        if action != b'm' || ignore || !intermediates.is_empty() {
            return;
        }
        self.0.push_str("\x1b[");
        for (place, param) in params.iter().enumerate() {
            for (part, number) in param.iter().enumerate() {
                let separator = if part > 0 {
                    ":"
                } else if place > 0 {
                    ";"
                } else {
                    ""
                };
                let _ = write!(self.0, "{separator}{number}");
            }
        }
        self.0.push('m');
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn colours_stay_and_other_codes_go() {
        let log = b"\x1b[1;31mred\x1b[0m\x1b[2J\x1b]0;title\x07 \x1b]52;c;never ended\nnext\n";
        assert_eq!(Sanitiser::default().feed(log), "\x1b[1;31mred\x1b[0m \nnext\n");
        assert_eq!(final_form(b"10%\r50%\rdone\r\n"), "done");
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn no_bytes_in_any_pieces_leave_a_control_but_colour(
            pieces in prop::collection::vec(prop::collection::vec(
                prop_oneof![any::<u8>(), prop::sample::select(b"\x1b\x1b[[];m3\n\xc2\x9b".to_vec())], 0..30), 0..5),
        ) {
            let mut sanitiser = Sanitiser::default();
            let safe: String = pieces.iter().map(|piece| sanitiser.feed(piece)).collect();
            for (place, part) in safe.split("\x1b[").enumerate() {
                let after_code = part.trim_start_matches(|c: char| c.is_ascii_digit() || ";:".contains(c));
                prop_assert!(place == 0 || after_code.starts_with('m'));
                prop_assert!(!part.contains(|c| text::is_unprintable(c) && !"\t\r\n".contains(c)));
            }
        }
    }
}
