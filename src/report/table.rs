//! Columns that line up.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::out;
use crate::text;

pub type Cell = (Style, String);

/// One line for each row. A row's last cell may be as long as it likes, and widens no column.
pub fn lines(rows: &[Vec<Cell>]) -> Vec<String> {
    let width_of = |cell: &Cell| text::printable(&cell.1).width();
    let mut widths: Vec<usize> = Vec::new();
    for row in rows {
        widths.resize(widths.len().max(row.len()), 0);
        for (width, cell) in widths.iter_mut().zip(row).take(row.len().saturating_sub(1)) {
            *width = width_of(cell).max(*width);
        }
    }
    let line = |row: &Vec<Cell>| {
        let padded =
            row.iter().zip(&widths).filter(|(cell, width)| **width > 0 || !cell.1.is_empty()).map(
                |(cell, width)| {
                    let painted =
                        if cell.1.is_empty() { String::new() } else { out::paint(cell.0, &cell.1) };
                    painted + &" ".repeat(width.saturating_sub(width_of(cell)))
                },
            );
        padded.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

pub fn print(rows: &[Vec<Cell>]) {
    if !rows.is_empty() {
        out::say(lines(rows).join("\n"));
    }
}
