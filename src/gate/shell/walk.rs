//! Following tokens as a shell would. Every branch is taken, since no exit code is known.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::options::Arguments;
use super::scope::{Created, ShellScope};
use super::syntax::{self, Token};
use super::{Depth, OverLimit, UNKNOWN, check_size, expand, git, wrappers};
use crate::gate::push::Push;

/// Words that may stand before a command without being one.
const KEYWORDS: [&str; 11] =
    ["!", "{", "if", "then", "elif", "else", "while", "until", "do", "builtin", "coproc"];

type Walked<T = ()> = Result<T, OverLimit>;

#[derive(Default)]
pub struct Walk {
    pushes: BTreeSet<Push>,
    created: Created,
    /// Whether the last command was a `cd` that went nowhere.
    is_lost: bool,
}

/// One command with its words expanded.
#[derive(Default)]
struct Command {
    settings: Vec<(String, String)>,
    words: Vec<String>,
    /// Its stdin, where the line spells it out.
    input: Option<String>,
    /// It follows `||`, and what went before is likely to have succeeded.
    is_fallback: bool,
}

impl Walk {
    pub fn into_pushes(self) -> BTreeSet<Push> {
        self.pushes
    }

    pub fn script(&mut self, source: &str, scope: &mut ShellScope, depth: Depth) -> Walked {
        self.block(&syntax::tokens(source, depth)?, scope, depth)
    }

    fn block(&mut self, tokens: &[Token], scope: &mut ShellScope, depth: Depth) -> Walked {
        let depth = depth.deeper()?;
        for list in tokens.split_inclusive(|token| matches!(token, Token::End | Token::Background))
        {
            match list.last() {
                Some(Token::Background) => self.list(list, &mut scope.clone(), depth)?,
                _ => self.list(list, scope, depth)?,
            }
        }
        Ok(())
    }

    /// Pipelines joined by `&&` and `||`.
    fn list(&mut self, tokens: &[Token], scope: &mut ShellScope, depth: Depth) -> Walked {
        let mut is_fallback = false;
        for pipeline in tokens.split_inclusive(|token| matches!(token, Token::And | Token::Or)) {
            if pipeline.iter().any(|token| matches!(token, Token::Pipe)) {
                let mut input = None;
                for stage in pipeline.split(|token| matches!(token, Token::Pipe)) {
                    let command = Command { input, ..Command::default() };
                    input = self.stage(stage, command, &mut scope.clone(), depth)?;
                }
            } else {
                self.stage(pipeline, Command { is_fallback, ..Command::default() }, scope, depth)?;
            }
            is_fallback = matches!(pipeline.last(), Some(Token::Or)) && !self.is_lost;
        }
        Ok(())
    }

    /// One command or block. Gives what it prints, if the line spells that out.
    fn stage(
        &mut self,
        tokens: &[Token],
        mut command: Command,
        scope: &mut ShellScope,
        depth: Depth,
    ) -> Walked<Option<String>> {
        let (mut redirect, mut bytes) = (None, 0);
        for token in tokens {
            match token {
                Token::Input | Token::Output => redirect = Some(token),
                Token::Word(word) => match redirect.take() {
                    Some(Token::Input) => command.input = Some(expand::value(word, scope)?),
                    Some(_) => {}
                    None => {
                        bytes += command.add(word, scope)?;
                        check_size(bytes)?;
                    }
                },
                Token::Subshell(body) => self.block(body, &mut scope.clone(), depth)?,
                Token::Group(body) if command.is_fallback => {
                    self.block(body, &mut scope.clone(), depth)?;
                }
                Token::Group(body) => self.block(body, scope, depth)?,
                Token::Loop { variable, values, body } => {
                    for value in self.loop_values(values, scope, depth)? {
                        scope.set(variable, &value);
                        self.block(body, scope, depth)?;
                    }
                }
                Token::Function { name, body } => {
                    Rc::make_mut(&mut scope.functions).insert(name.clone(), Rc::clone(body));
                }
                Token::End | Token::Background | Token::And | Token::Or | Token::Pipe => {}
            }
        }
        self.run(command, scope, depth)
    }

    fn loop_values(
        &mut self,
        tokens: &[Token],
        scope: &ShellScope,
        depth: Depth,
    ) -> Walked<Vec<String>> {
        let mut values = Vec::new();
        for token in tokens {
            match token {
                Token::Word(word) => values.extend(expand::fields(word, scope)?),
                Token::Subshell(body) => self.block(body, &mut scope.clone(), depth)?,
                _ => {}
            }
            check_size(values.len())?;
        }
        Ok(if tokens.is_empty() { vec![UNKNOWN.to_string()] } else { values })
    }

    /// Runs what acts on the shell itself, and leaves the rest to [`Self::program`].
    fn run(
        &mut self,
        command: Command,
        scope: &mut ShellScope,
        depth: Depth,
    ) -> Walked<Option<String>> {
        let words: Vec<&str> = command.words.iter().map(String::as_str).collect();
        self.is_lost = false;
        match words[..] {
            [] => command.settings.iter().for_each(|(name, value)| scope.set(name, value)),
            ["cd" | "pushd" | "popd", ..] if command.is_fallback => {}
            [builtin @ ("cd" | "pushd" | "popd"), ref args @ ..]
            | ["command" | "time", builtin @ "cd", ref args @ ..] => {
                self.is_lost = !scope.change_dir(builtin, args, &mut self.created);
            }
            [
                builtin @ ("export" | "declare" | "typeset" | "local" | "readonly"),
                ref args @ ..,
            ] => {
                scope.declare(builtin, args);
            }
            ["unset", ref names @ ..] => names.iter().for_each(|name| scope.unset(name)),
            ["read", ref names @ ..] => {
                for name in names {
                    scope.set(name, &UNKNOWN.to_string());
                }
            }
            ["echo", ref args @ ..] => {
                return Ok(Some(Arguments::leading(args, "").operands.join(" ")));
            }
            ["cat"] => return Ok(command.input),
            [name, ref args @ ..] => {
                // Settings before a command hold for it alone.
                let mut own = scope.clone();
                command.settings.iter().for_each(|(name, value)| own.set_exported(name, value));
                if name == "eval" {
                    self.script(&args.join(" "), &mut own, depth)?;
                } else if let Some(body) = scope.functions.get(name) {
                    own.set_arguments(args);
                    self.block(body, &mut own, depth)?;
                } else {
                    return self.program(&words, command.input, own, depth).map(|()| None);
                }
                if command.settings.is_empty() {
                    *scope = own;
                }
            }
        }
        Ok(None)
    }

    fn program(
        &mut self,
        words: &[&str],
        input: Option<String>,
        mut scope: ShellScope,
        depth: Depth,
    ) -> Walked {
        let Some((path, args)) = words.split_first() else { return Ok(()) };
        match (path.rsplit('/').next().unwrap_or(path), args) {
            ("git", _) => self.pushes.extend(git::call(args, scope, &mut self.created)),
            ("gh", ["repo", "clone", args @ ..]) => {
                let own = args.split(|&arg| arg == "--").next().unwrap_or(args);
                if let Some(folder) = git::clone_folder(own) {
                    self.created.add_repository(&scope.place_for(folder));
                }
            }
            ("mkdir", _) => {
                let args = Arguments::mixed(args, "-m --mode");
                for folder in args.operands.iter().map(|folder| scope.physical(folder)) {
                    if args.has("-p --parents")
                        || folder.parent().is_some_and(|up| self.created.has(up))
                    {
                        self.created.add_folder(&folder);
                    }
                }
            }
            ("sh" | "bash" | "zsh" | "dash" | "ksh", _) => {
                let args = Arguments::leading(args, "-o -O --rcfile --init-file");
                let mut child = scope.child_shell();
                let script = if args.has("-c") {
                    child.set_arguments(args.operands.get(2..).unwrap_or_default());
                    args.operands.first().copied()
                } else {
                    input.as_deref().filter(|_| args.has("-s") || args.operands.is_empty())
                };
                if let Some(script) = script.filter(|_| !args.has("-n")) {
                    self.script(script, &mut child, depth)?;
                }
            }
            (name, _) => {
                if let Some(inner) = wrappers::unwrap(name, args, &mut scope) {
                    let inner: Vec<&str> = inner.iter().map(String::as_str).collect();
                    self.program(&inner, input, scope, depth.deeper()?)?;
                }
            }
        }
        Ok(())
    }
}

impl Command {
    /// Takes the next word of the line. Gives the length of what it became.
    fn add(&mut self, word: &str, scope: &ShellScope) -> Walked<usize> {
        if word == "{" && self.words == ["time"] {
            self.words.clear();
        }
        if self.words.is_empty() && KEYWORDS.contains(&word) {
            return Ok(0);
        }
        let Some((name, value)) = expand::assignment(word) else {
            let fields = expand::fields(word, scope)?;
            let bytes = fields.iter().map(String::len).sum();
            self.words.extend(fields);
            return Ok(bytes);
        };
        let value = expand::value(value, scope)?;
        let bytes = value.len();
        if self.words.is_empty() {
            self.settings.push((name.to_owned(), value));
        } else {
            self.words.push(format!("{name}={value}"));
        }
        Ok(bytes)
    }
}
