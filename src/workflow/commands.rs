//! The commands that a step gives by printing lines such as `::add-mask::value`.

use std::collections::BTreeMap;

const ADD_MASK: &str = "::add-mask::";
/// A longer line is no command, and is passed on in pieces.
const LONGEST_LINE: usize = 1 << 20;
/// Of all the values that one step sets so.
const MOST_BYTES: usize = 16 << 20;

pub enum Piece<'a> {
    /// What belongs in the log.
    Text(&'a [u8]),
    /// A value to mask from here on.
    Secret(&'a str),
}

/// What a step has asked for.
#[derive(Debug, Default)]
pub struct Requests {
    pub outputs: BTreeMap<String, String>,
    pub state: BTreeMap<String, String>,
    /// The text of its last `::error`.
    pub last_error: String,
    /// What it has had masked.
    pub secrets: Vec<String>,
    /// Why the step fails, whatever its exit code.
    pub refusal: Option<String>,
    bytes: usize,
}

/// Takes the commands out of output that comes in pieces.
#[derive(Default)]
pub struct CommandReader {
    /// The last line, until it has its end.
    open_line: Vec<u8>,
    /// After `::stop-commands::WORD`, that word.
    resumes_at: Option<String>,
    pub requests: Requests,
}

struct WorkflowCommand<'a> {
    name: &'a str,
    properties: &'a str,
    data: String,
}

impl CommandReader {
    pub fn feed(&mut self, bytes: &[u8], sink: &mut dyn FnMut(Piece<'_>)) {
        let (ended, open) = bytes.split_at(memchr::memrchr(b'\n', bytes).map_or(0, |at| at + 1));
        let first_end = memchr::memchr(b'\n', ended).filter(|_| !self.open_line.is_empty());
        let (end_of_open_line, whole_lines) = ended.split_at(first_end.map_or(0, |at| at + 1));
        if first_end.is_some() {
            self.open_line.extend_from_slice(end_of_open_line);
            self.finish(sink);
        }
        self.read(whole_lines, sink);
        self.open_line.extend_from_slice(open);
        if self.open_line.len() > LONGEST_LINE {
            self.finish(sink);
        }
    }

    /// Takes the last line as ended.
    pub fn finish(&mut self, sink: &mut dyn FnMut(Piece<'_>)) {
        let line = std::mem::take(&mut self.open_line);
        self.read(&line, sink);
    }

    fn read(&mut self, lines: &[u8], sink: &mut dyn FnMut(Piece<'_>)) {
        let (mut shown, mut seen) = (0, 0);
        for at in memchr::memmem::find_iter(lines, "::") {
            // Output on stderr may leave a line open, so that a mask seems to start in the middle of one.
            let may_start = at >= seen
                && (lines[at..].starts_with(ADD_MASK.as_bytes())
                    || lines[seen..at]
                        .iter()
                        .rev()
                        .find(|it| !b" \t".contains(it))
                        .is_none_or(|it| b"\r\n".contains(it)));
            if !may_start {
                continue;
            }
            seen =
                memchr::memchr(b'\n', &lines[at..]).map_or(lines.len(), |length| at + length + 1);
            let line = String::from_utf8_lossy(&lines[at..seen]);
            let Some(command) = WorkflowCommand::parse(line.trim_end_matches(['\r', '\n'])) else {
                continue;
            };
            sink(Piece::Text(&lines[shown..at]));
            shown = match self.obey(&command, sink) {
                Some(words) => {
                    sink(Piece::Text(words.as_bytes()));
                    seen
                }
                None => at,
            };
        }
        sink(Piece::Text(&lines[shown..]));
    }

    /// Gives what the log shows in its place, or `None` if it is no command after all.
    fn obey(
        &mut self,
        command: &WorkflowCommand<'_>,
        sink: &mut dyn FnMut(Piece<'_>),
    ) -> Option<String> {
        let WorkflowCommand { name, data, .. } = command;
        if self.resumes_at.is_some() {
            return self.resumes_at.take_if(|word| word == name).map(|_| String::new());
        }
        match &*name.to_lowercase() {
            "add-mask" => {
                sink(Piece::Secret(data));
                self.requests.keep(data.len(), |requests| requests.secrets.push(data.clone()));
            }
            "group" => return Some(format!("▸ {data}\n")),
            severity @ ("error" | "warning" | "notice") => {
                if severity == "error" {
                    self.requests.last_error.clone_from(data);
                }
                return Some(command.annotation(severity));
            }
            "stop-commands" => self.resumes_at = Some(data.clone()).filter(|word| !word.is_empty()),
            kind @ ("set-output" | "save-state") => {
                let name = command.property("name").unwrap_or_default();
                self.requests.keep(name.len() + data.len(), |all| {
                    if kind == "set-output" { &mut all.outputs } else { &mut all.state }
                        .insert(name, data.clone());
                });
            }
            old @ ("set-env" | "add-path") => {
                let cause = format!(
                    "GitHub has switched `::{old}` off; write to `$GITHUB_ENV` or `$GITHUB_PATH`"
                );
                self.requests.refusal = Some(cause);
            }
            "endgroup" | "debug" | "echo" | "add-matcher" | "remove-matcher" => {}
            _ => return None,
        }
        Some(String::new())
    }
}

impl Requests {
    fn keep(&mut self, bytes: usize, add: impl FnOnce(&mut Self)) {
        self.bytes += bytes + size_of::<String>();
        if self.bytes > MOST_BYTES {
            self.refusal = Some("its commands set over 16 MiB of values".to_owned());
        } else {
            add(self);
        }
    }
}

impl<'a> WorkflowCommand<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (head, data) = line.strip_prefix("::")?.split_once("::")?;
        let (name, properties) = head.split_once(' ').unwrap_or((head, ""));
        Some(Self { name, properties, data: unescape(data) })
    }

    fn property(&self, name: &str) -> Option<String> {
        let mut all = self.properties.split(',').filter_map(|it| it.trim_start().split_once('='));
        let (_, value) = all.find(|(own, _)| own.eq_ignore_ascii_case(name))?;
        Some(unescape(&value.replace("%3A", ":").replace("%2C", ",")))
    }

    /// As a compiler would print it: `src/a.py:3:1: error: Title: text`.
    fn annotation(&self, severity: &str) -> String {
        let place: Vec<String> =
            ["file", "line", "col"].iter().map_while(|it| self.property(it)).collect();
        let parts = [
            place.join(":"),
            severity.to_owned(),
            self.property("title").unwrap_or_default(),
            self.data.clone(),
        ];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ") + "\n"
    }
}

fn unescape(text: &str) -> String {
    text.replace("%0D", "\r").replace("%0A", "\n").replace("%25", "%")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// With each secret in angle brackets, where it was asked for.
    fn shown(output: &str, piece: usize) -> String {
        let (mut reader, mut log) = (CommandReader::default(), Vec::new());
        let mut sink = |piece: Piece<'_>| match piece {
            Piece::Text(bytes) => log.extend_from_slice(bytes),
            Piece::Secret(value) => log.extend(format!("<{value}>").bytes()),
        };
        output.as_bytes().chunks(piece).for_each(|bytes| reader.feed(bytes, &mut sink));
        reader.finish(&mut sink);
        String::from_utf8(log).unwrap()
    }

    #[test]
    fn commands_are_taken_out_or_put_in_plain_words() {
        for (output, expected) in [
            ("a::b::c\n::unknown::x\n", "a::b::c\n::unknown::x\n"),
            ("::group::Build\r\nmake\n::endgroup::\n", "▸ Build\nmake\n"),
            (
                "  ::error file=a%2Cb.py,line=3,title=T::x%0Ay 100%25",
                "  a,b.py:3: error: T: x\ny 100%\n",
            ),
            ("50%::add-mask::a%0Ab\nc", "50%<a\nb>c"),
            ("::stop-commands::w\n::error::x\n::w::\n::notice::y\n", "::error::x\nnotice: y\n"),
        ] {
            assert_eq!(shown(output, 3), expected);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(2048))]

        #[test]
        fn where_output_is_cut_changes_nothing(
            tokens in prop::collection::vec("::|:|add-mask|error|group|stop-commands| file=é|[ \\n\\ra,]|%0A", 0..24),
            piece in 1..9_usize,
        ) {
            let output = tokens.concat();
            prop_assert_eq!(shown(&output, piece), shown(&output, usize::MAX));
        }
    }
}
