//! A command line as tokens.
//!
//! tree-sitter says where each word, quote and block starts and ends. How it groups commands is
//! not used: it binds `|` and redirects more loosely than a shell does.

use std::ops::Range;
use std::rc::Rc;

use tree_sitter::{Node, Parser, Tree};

use super::disguise::disguise;
use super::{Depth, OverLimit, UNKNOWN, check_size, heredoc};

#[derive(Debug)]
pub enum Token {
    /// With its quotes, and [`UNKNOWN`] for each substitution.
    Word(String),
    /// The next word is the command's input.
    Input,
    /// The next word is a file to write.
    Output,
    /// `;` or a line break.
    End,
    Background,
    And,
    Or,
    Pipe,
    /// `( … )`, or a substitution in a word nearby.
    Subshell(Vec<Token>),
    /// `{ … }`, `if`, `while` or `case`. Its keywords are words.
    Group(Vec<Token>),
    Loop {
        variable: String,
        values: Vec<Token>,
        body: Vec<Token>,
    },
    Function {
        name: String,
        body: Rc<[Token]>,
    },
}

pub fn tokens(source: &str, depth: Depth) -> Result<Vec<Token>, OverLimit> {
    check_size(source.len())?;
    let mut source = source.to_owned();
    loop {
        let tree = parse(&source);
        let heredocs = heredoc_starts(&tree, &source);
        if heredocs.is_empty() {
            return Reader::read(&source, [tree.root_node()], depth);
        }
        source = heredoc::inline(&source, &heredocs);
    }
}

fn parse(source: &str) -> Tree {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar suits the parser");
    parser.parse(disguise(source), None).expect("the parser has a language")
}

fn heredoc_starts(tree: &Tree, source: &str) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut pending = Vec::from_iter(source.contains("<<").then(|| tree.root_node()));
    let mut operator = None;
    while let Some(node) = pending.pop() {
        match node.kind() {
            "<<" | "<<-" if !node.is_missing() => {
                operator = source.get(..node.end_byte()).and_then(|before| before.rfind("<<"));
            }
            "heredoc_start" => starts.extend(operator.take()),
            _ => descend(node, &mut pending),
        }
    }
    starts
}

/// Makes `node`'s children the next to be popped. A stack, as a long `&&` chain is a deep tree.
fn descend<'t>(node: Node<'t>, pending: &mut Vec<Node<'t>>) {
    let below = pending.len();
    pending.extend(node.children(&mut node.walk()));
    pending[below..].reverse();
}

struct Reader<'s> {
    source: &'s str,
    depth: Depth,
    tokens: Vec<Token>,
    /// The word being read. Nodes that touch make one word.
    word: String,
    /// The end of the last node read.
    at: Option<usize>,
}

impl<'s> Reader<'s> {
    fn read<'t>(
        source: &'s str,
        nodes: impl IntoIterator<Item = Node<'t>>,
        depth: Depth,
    ) -> Result<Vec<Token>, OverLimit> {
        let depth = depth.deeper()?;
        let mut reader = Self { source, depth, tokens: Vec::new(), word: String::new(), at: None };
        let mut pending = Vec::from_iter(nodes);
        pending.reverse();
        while let Some(node) = pending.pop() {
            reader.node(node, &mut pending)?;
        }
        reader.end_word();
        Ok(reader.tokens)
    }

    fn node<'t>(&mut self, node: Node<'t>, pending: &mut Vec<Node<'t>>) -> Result<(), OverLimit> {
        let token = match node.kind() {
            _ if node.is_missing() => return Ok(()),
            "comment" | "file_descriptor" | ">&-" | "<&-" => None,
            ";" | ";;" | ";&" | ";;&" | "(" | ")" | "$(" | "<(" | ">(" | "`" | "``" => {
                Some(Token::End)
            }
            "&" if self.text(node.byte_range()) == "|" => Some(Token::Pipe),
            "&" => Some(Token::Background),
            "&&" => Some(Token::And),
            "||" => Some(Token::Or),
            "|" | "|&" => Some(Token::Pipe),
            "<" => Some(Token::Input),
            ">" | ">>" | ">|" | ">&" | "<&" | "&>" | "&>>" => Some(Token::Output),
            "subshell" => Some(Token::Subshell(self.inside(node)?)),
            "compound_statement"
            | "if_statement"
            | "while_statement"
            | "case_statement"
            | "c_style_for_statement" => Some(Token::Group(self.inside(node)?)),
            "case_item" => {
                let mut cursor = node.walk();
                let commands = node.children(&mut cursor).skip_while(|child| child.kind() != ")");
                Some(Token::Group(Self::read(self.source, commands, self.depth)?))
            }
            "for_statement" => Some(Token::Loop {
                variable: self.text_of(node, "variable"),
                values: self.field(node, "value")?,
                body: self.field(node, "body")?,
            }),
            "function_definition" => Some(Token::Function {
                name: self.text_of(node, "name"),
                body: self.field(node, "body")?.into(),
            }),
            "string"
            | "expansion"
            | "array"
            | "test_command"
            | "arithmetic_expansion"
            | "command_substitution"
            | "process_substitution" => return self.word_part(node),
            _ if node.child_count() == 0 => return self.word_part(node),
            _ => {
                descend(node, pending);
                return Ok(());
            }
        };
        self.advance(node);
        self.end_word();
        self.tokens.extend(token);
        Ok(())
    }

    /// Adds all of `node` to the word, and the commands that it substitutes to the tokens.
    fn word_part(&mut self, node: Node<'_>) -> Result<(), OverLimit> {
        let Range { start: mut copied, end } = self.advance(node);
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            if !matches!(node.kind(), "command_substitution" | "process_substitution") {
                descend(node, &mut pending);
                continue;
            }
            let range = self.trimmed(node);
            self.word += self.text(copied..range.start);
            copied = range.end;
            match self.text(range) {
                "$(pwd)" | "`pwd`" => self.word += "${PWD}",
                _ => self.word.push(UNKNOWN),
            }
            self.tokens.push(Token::Subshell(self.inside(node)?));
        }
        self.word += self.text(copied..end);
        Ok(())
    }

    /// Moves past `node`, minding the space before it. Gives its place in the source.
    fn advance(&mut self, node: Node<'_>) -> Range<usize> {
        let range = self.trimmed(node);
        let gap = self.text(self.at.unwrap_or(range.start)..range.start).replace("\\\n", "");
        if !gap.is_empty() {
            self.end_word();
        }
        let awaits_more = matches!(self.tokens.last(), Some(Token::And | Token::Or | Token::Pipe));
        if gap.contains('\n') && !awaits_more {
            self.tokens.push(Token::End);
        }
        self.at = Some(range.end);
        range
    }

    /// The grammar lets some nodes start with the space or line break before them.
    fn trimmed(&self, node: Node<'_>) -> Range<usize> {
        let bytes = self.source.as_bytes().get(node.byte_range()).unwrap_or_default();
        node.end_byte() - bytes.trim_ascii_start().len()..node.end_byte()
    }

    fn end_word(&mut self) {
        if !self.word.is_empty() {
            self.tokens.push(Token::Word(std::mem::take(&mut self.word)));
        }
    }

    fn inside(&self, node: Node<'_>) -> Result<Vec<Token>, OverLimit> {
        Self::read(self.source, node.children(&mut node.walk()), self.depth)
    }

    fn field(&self, node: Node<'_>, name: &str) -> Result<Vec<Token>, OverLimit> {
        Self::read(self.source, node.children_by_field_name(name, &mut node.walk()), self.depth)
    }

    fn text_of(&self, node: Node<'_>, field: &str) -> String {
        node.child_by_field_name(field).map_or("", |child| self.text(child.byte_range())).to_owned()
    }

    /// The parser saw bytes, so a node may end within a character.
    fn text(&self, range: Range<usize>) -> &'s str {
        let [start, end] = [range.start, range.end].map(|at| self.source.ceil_char_boundary(at));
        self.source.get(start..end).unwrap_or_default()
    }
}
