//! What a shell makes of a word: quotes removed, `~` and variables filled in.

use std::iter::Peekable;
use std::str::Chars;

use super::scope::ShellScope;
use super::{OverLimit, UNKNOWN, check_size};

/// The arguments that `word` becomes: several or none, if it has a variable outside quotes.
pub fn fields(word: &str, scope: &ShellScope) -> Result<Vec<String>, OverLimit> {
    Expansion::of(word, scope, true)
}

/// The value that `word` has on the right of an assignment.
pub fn value(word: &str, scope: &ShellScope) -> Result<String, OverLimit> {
    Ok(Expansion::of(word, scope, false)?.concat())
}

/// The two sides of `NAME=value`.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| !name.is_empty() && name.chars().all(is_in_name))
}

fn is_in_name(c: char) -> bool {
    c == '_' || c.is_ascii_alphanumeric()
}

struct Expansion<'a> {
    rest: Peekable<Chars<'a>>,
    scope: &'a ShellScope,
    fields: Vec<String>,
    /// `None` until something, if only a pair of quotes, has begun a field.
    field: Option<String>,
    bytes: usize,
}

impl<'a> Expansion<'a> {
    fn of(word: &'a str, scope: &'a ShellScope, splits: bool) -> Result<Vec<String>, OverLimit> {
        let in_home =
            word.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let rest = in_home.unwrap_or(word).chars().peekable();
        let field = in_home.map(|_| scope.value("HOME"));
        let mut this = Self { rest, scope, fields: Vec::new(), field, bytes: 0 };
        let mut is_quoted = false;
        while let Some(c) = this.rest.next() {
            match c {
                '"' => {
                    is_quoted = !is_quoted;
                    this.field.get_or_insert_default();
                }
                '\'' if !is_quoted => {
                    let literal = this.until('\'');
                    this.field.get_or_insert_default().push_str(&literal);
                }
                '\\' => match this.rest.next_if(|&next| !is_quoted || "$`\"\\\n".contains(next)) {
                    Some('\n') => {}
                    escaped => this.push(escaped.unwrap_or('\\')),
                },
                '$' if !is_quoted && this.rest.next_if_eq(&'\'').is_some() => this.c_string(),
                '$' if !is_quoted && this.rest.peek() == Some(&'"') => {}
                '$' => this.variable(splits && !is_quoted)?,
                c => this.push(c),
            }
        }
        this.fields.extend(this.field);
        Ok(this.fields)
    }

    /// What follows a `$`.
    fn variable(&mut self, splits: bool) -> Result<(), OverLimit> {
        let value = if self.rest.next_if_eq(&'{').is_some() {
            let inside = self.until('}');
            match inside.split_once(":-") {
                Some((name, default)) => match self.scope.get(name) {
                    Some(value) if !value.is_empty() => value,
                    _ if default.contains(['$', '"', '\'', '~']) => UNKNOWN.to_string(),
                    _ => default.to_owned(),
                },
                None => self.scope.value(&inside),
            }
        } else if let Some(special) =
            self.rest.next_if(|&c| c.is_ascii_digit() || "@*#?$!(".contains(c))
        {
            self.scope.value(&special.to_string())
        } else {
            let name: String =
                std::iter::from_fn(|| self.rest.next_if(|&c| is_in_name(c))).collect();
            if name.is_empty() { "$".to_owned() } else { self.scope.value(&name) }
        };
        self.bytes += value.len();
        check_size(self.bytes)?;
        for c in value.chars() {
            if splits && c.is_ascii_whitespace() {
                self.fields.extend(self.field.take());
            } else {
                self.push(c);
            }
        }
        Ok(())
    }

    /// What follows a `$'`.
    fn c_string(&mut self) {
        self.field.get_or_insert_default();
        while let Some(c) = self.rest.next().filter(|&c| c != '\'') {
            let meant = match (c == '\\').then(|| self.rest.next()).flatten() {
                None => c,
                Some('n') => '\n',
                Some('t') => '\t',
                Some(plain @ ('\\' | '\'' | '"')) => plain,
                Some(_) => UNKNOWN,
            };
            self.push(meant);
        }
    }

    fn until(&mut self, end: char) -> String {
        self.rest.by_ref().take_while(|&c| c != end).collect()
    }

    fn push(&mut self, c: char) {
        self.field.get_or_insert_default().push(c);
    }
}
