//! Text on its way to the screen. All of it comes through here, and so stays text.

use std::fmt::Display;

use ansi_to_tui::IntoText;
use anstyle::Style;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::model::{RunStatus, Subject};
use crate::report::out::{self, CYAN, DIM, PLAIN};
use crate::report::{ansi, table::Cell};
use crate::store::overview::Brief;
use crate::text;

/// Any text, in one of the styles that the other commands use.
pub fn span(style: Style, words: impl Display) -> Span<'static> {
    let style = painted(&out::paint(style, ' ')).spans.pop().unwrap_or_default().style;
    Span::styled(text::printable(&words.to_string()).into_owned(), style)
}

/// Cells side by side, with a gap between those that say anything.
pub fn line(cells: impl IntoIterator<Item = Cell>) -> Line<'static> {
    let said = cells.into_iter().filter(|(_, words)| !words.is_empty());
    said.flat_map(|(style, words)| [Span::raw("  "), span(style, words)]).skip(1).collect()
}

/// One line that holds colour codes and no other escape code.
pub fn painted(safe: &str) -> Line<'static> {
    let parsed = safe.into_text().ok().and_then(|mut text| text.lines.pop());
    parsed.unwrap_or_else(|| ansi::without_colour(safe).into())
}

pub fn status(status: RunStatus) -> Cell {
    (out::style_of_status(status), format!("{} {status}", out::symbol(status)))
}

/// A ref, short enough to leave room for the subject beside it.
pub fn reference(subject: &Subject) -> Cell {
    (CYAN, text::shorten(&subject.name(), 24).into_owned())
}

/// A run's verdict, commit, ref and subject.
pub fn headline(Brief { subject, status: verdict, .. }: &Brief) -> Line<'static> {
    line([
        status(*verdict),
        (PLAIN, subject.short()),
        (CYAN, subject.name()),
        (PLAIN, subject.title.clone()),
    ])
}

/// Draws a rule along the top of `area`, with words at each end, and gives what is below it.
pub fn section(frame: &mut Frame<'_>, area: Rect, title: &Line<'_>, aside: &str) -> Rect {
    let mut rest = Rect { height: area.height.min(1), ..area };
    let aside = span(DIM, format!(" {aside}").trim_end());
    let room = usize::from(rest.width).saturating_sub(aside.width());
    let mut left = take(&mut rest, room);
    draw_line(frame, take(&mut left, title.width()), title);
    take(&mut left, title.width().min(1));
    frame.render_widget(span(DIM, "─".repeat(left.width.into())), left);
    frame.render_widget(aside, rest);
    below_rule(area)
}

pub fn below_rule(area: Rect) -> Rect {
    Rect { y: area.y + area.height.min(1), height: area.height.saturating_sub(1), ..area }
}

/// Draws as much of a line as fits, and marks any cut.
pub fn draw_line(frame: &mut Frame<'_>, mut area: Rect, line: &Line<'_>) {
    let width = usize::from(area.width);
    if line.width() > width {
        frame.render_widget(line, take(&mut area, width.saturating_sub(1)));
        frame.render_widget(Span::raw("…"), area);
    } else {
        frame.render_widget(line, area);
    }
}

/// Splits `width` columns off the left of `rest`.
pub fn take(rest: &mut Rect, width: usize) -> Rect {
    let taken = Rect { width: cells(width).min(rest.width), ..*rest };
    (rest.x, rest.width) = (taken.right(), rest.width - taken.width);
    taken
}

/// Breaks a line into rows of at most `width` columns, with its tabs as spaces.
pub fn wrap(line: &Line<'_>, width: usize) -> Vec<Line<'static>> {
    const TAB: usize = 8;
    let (mut rows, mut row, mut column) = (Vec::new(), Line::default(), 0);
    for whole in &line.spans {
        for part in whole.content.split_inclusive('\t') {
            let words = Span::raw(part.trim_end_matches('\t'));
            for grapheme in words.styled_graphemes(whole.style) {
                let columns = Span::raw(grapheme.symbol).width();
                if column > 0 && column + columns > width {
                    rows.push(std::mem::take(&mut row));
                    column = 0;
                }
                match row.spans.last_mut().filter(|last| last.style == whole.style) {
                    Some(last) => last.content.to_mut().push_str(grapheme.symbol),
                    None => row.push_span(Span::styled(grapheme.symbol.to_owned(), whole.style)),
                }
                column += columns;
            }
            if part.ends_with('\t') {
                let spaces = (TAB - column % TAB).min(width.saturating_sub(column));
                row.push_span(Span::styled(" ".repeat(spaces), whole.style));
                column += spaces;
            }
        }
    }
    rows.push(row);
    rows
}

/// A count of rows or columns, as a layout wants it.
pub fn cells(count: usize) -> u16 {
    count.try_into().unwrap_or(u16::MAX)
}
