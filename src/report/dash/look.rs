//! Text on its way to the screen. All of it comes through here, and so stays text.

use std::fmt::Display;

use ansi_to_tui::IntoText;
use anstyle::Style;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{self, Modifier};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders};

use crate::model::Standing;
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

pub fn standing(standing: Standing) -> Cell {
    (out::style_of_standing(standing), format!("{} {standing}", out::symbol(standing)))
}

/// A run's verdict, commit, ref and subject.
pub fn headline(Brief { subject, standing: verdict, .. }: &Brief) -> Line<'static> {
    line([
        standing(*verdict),
        (PLAIN, subject.short()),
        (CYAN, subject.name()),
        (PLAIN, subject.title.clone()),
    ])
}

/// Draws a rule along the top of `area`, with words at each end, and gives what is below it.
pub fn section(frame: &mut Frame<'_>, area: Rect, mut title: Line<'static>, aside: &str) -> Rect {
    let plain = style::Style::new().remove_modifier(Modifier::DIM);
    title.spans.push(Span::raw(" "));
    let mut block = Block::new().borders(Borders::TOP).border_style(Modifier::DIM);
    if !aside.is_empty() {
        block = block.title(Line::from(span(DIM, format_args!(" {aside}"))).right_aligned());
    }
    let block = block.title(title.style(plain));
    let below = block.inner(area);
    frame.render_widget(block, area);
    below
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
