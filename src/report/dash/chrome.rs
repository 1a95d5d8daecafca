//! What is around every screen: the trail, the bottom line and the help.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, BorderType, Clear, Padding};

use super::screens::Screen;
use super::{keys, look};
use crate::report::out::{BOLD, CYAN, DIM, PLAIN};

/// `local-ci › app › run 12`.
pub fn trail(screens: &[Box<dyn Screen>]) -> Line<'static> {
    let part = |(depth, screen): (usize, &dyn Screen)| {
        let style = if depth + 1 == screens.len() { BOLD } else { DIM };
        [look::span(DIM, " › "), look::span(style, screen.name())]
    };
    screens.iter().map(AsRef::as_ref).enumerate().flat_map(part).skip(1).collect()
}

pub fn draw_hints(frame: &mut Frame<'_>, area: Rect, screen: &dyn Screen) {
    let hint = |(key, what): &(&str, &str)| {
        [Span::raw("  "), look::span(CYAN, key), look::span(DIM, format_args!(" {what}"))]
    };
    let hints = screen.hints().iter().chain(&[("?", "help"), ("q", "quit")]);
    look::section(frame, area, &hints.flat_map(hint).skip(1).collect(), "");
}

pub fn prompt(words: &str) -> Line<'static> {
    Line::from(vec![look::span(CYAN, '/'), look::span(PLAIN, words), Span::raw("█")])
}

pub fn draw_help(frame: &mut Frame<'_>, area: Rect) {
    let line =
        |(keys, what)| look::line([(CYAN, format!("{keys:18}")), (PLAIN, String::from(what))]);
    let help = Text::from_iter(keys::HELP.map(line));
    let (width, height) = (look::cells(help.width() + 6), look::cells(help.height() + 4));
    frame.render_widget(Clear, area);
    let area = area.centered(Constraint::Length(width), Constraint::Length(height));
    let border = Block::bordered().border_type(BorderType::Rounded).title(" Keys ");
    let border = border.padding(Padding::proportional(1));
    frame.render_widget(help, border.inner(area));
    frame.render_widget(border, area);
}
