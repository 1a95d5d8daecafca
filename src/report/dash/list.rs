//! A list with a cursor, which asks only for the rows in view.

use std::ops::Range;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Line;

use super::keys::Motion;
use super::look;

const GAP: usize = 2;

#[derive(Default)]
pub struct List {
    pub selected: usize,
    top: usize,
    height: usize,
}

impl List {
    pub fn go(&mut self, motion: Motion, count: usize) {
        let wanted = self.selected.saturating_add_signed(motion.rows(self.height));
        self.selected = wanted.min(count.saturating_sub(1));
    }

    /// Scrolls as little as shows the cursor, and says which of `count` rows are then in view.
    pub fn view(&mut self, count: usize, area: Rect) -> Range<usize> {
        self.height = usize::from(area.height).max(1);
        self.selected = self.selected.min(count.saturating_sub(1));
        let least = (self.selected + 1).saturating_sub(self.height);
        self.top = self.top.clamp(least, self.selected).min(count.saturating_sub(self.height));
        self.top..count.min(self.top + self.height)
    }

    /// `3 of 40`, or nothing if all are in view.
    pub fn place(&self, count: usize) -> String {
        if count > self.height {
            format!("{} of {count}", self.selected + 1)
        } else {
            String::new()
        }
    }

    /// Draws the rows of [`List::view`] in columns. The last column takes the room that is left.
    pub fn draw<const N: usize>(&self, frame: &mut Frame<'_>, area: Rect, rows: &[[Line<'_>; N]]) {
        let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
        let limit = usize::from(area.width) * 2 / 5;
        let widths: [usize; N] = std::array::from_fn(|column| widest(column).min(limit));
        for ((place, row), mut rest) in (self.top..).zip(rows).zip(area.rows()) {
            let is_selected = place == self.selected;
            frame.render_widget(if is_selected { ">" } else { "" }, look::take(&mut rest, GAP));
            let mut bar = rest;
            for (column, cell) in row.iter().enumerate().filter(|(column, _)| widths[*column] > 0) {
                let width = if column + 1 == N { usize::MAX } else { widths[column] };
                look::draw_line(frame, look::take(&mut rest, width), cell);
                look::take(&mut rest, GAP);
            }
            if is_selected {
                // The first column keeps its colour, which is the row's verdict.
                look::take(&mut bar, widths[0] + 1);
                let style = Style::new().fg(Color::Reset).remove_modifier(Modifier::DIM);
                frame.buffer_mut().set_style(bar, style.add_modifier(Modifier::REVERSED));
            }
        }
    }
}
