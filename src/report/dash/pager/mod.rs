//! A window on a log. Its place is a byte offset, so the log's size costs nothing.

mod search;
mod source;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use ratatui::layout::Size;
use ratatui::text::Line;

use self::search::{MATCH, Pattern, Progress, Scan};
use self::source::LogFile;
use super::keys::Motion;
use super::look;

/// How long a search runs before keys get their turn.
const SEARCH_TURN: Duration = Duration::from_millis(30);

pub struct Pager {
    path: PathBuf,
    /// `None` while there is no such file.
    source: Option<LogFile>,
    size: Size,
    /// `None` keeps the end in view as the log grows.
    top: Option<Place>,
    pattern: Pattern,
    search: Search,
}

/// One row on the screen: the line that starts at an offset, and a row of its wrapped form.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    line: u64,
    row: usize,
}

enum Search {
    Idle,
    Scanning(Scan),
    At(u64),
    NotFound,
}

impl Pager {
    pub fn at_end(path: PathBuf) -> Self {
        let (size, pattern) = (Size::default(), Pattern::default());
        Self { path, source: None, size, top: None, pattern, search: Search::Idle }
    }

    pub fn at_start(path: PathBuf) -> Self {
        Self { top: Some(Place::default()), ..Self::at_end(path) }
    }

    /// `None` if there is no such file.
    pub fn length(&self) -> Option<u64> {
        self.source.as_ref().map(LogFile::length)
    }

    pub fn is_searching(&self) -> bool {
        matches!(self.search, Search::Scanning(_))
    }

    /// Takes in what has been written, and gives any search a turn.
    pub fn refresh(&mut self) -> Result<()> {
        match &mut self.source {
            Some(source) => source.refresh()?,
            None => self.source = LogFile::open(&self.path)?,
        }
        let began = Instant::now();
        while began.elapsed() < SEARCH_TURN
            && let Search::Scanning(scan) = &mut self.search
        {
            let progress = self.source.as_ref().map(|source| scan.advance(source, &self.pattern));
            match progress.unwrap_or(Ok(Progress::NotFound)) {
                Ok(Progress::Searching) => {}
                Ok(Progress::Found(line)) => self.show_match(line)?,
                ended => {
                    self.search = Search::NotFound;
                    ended?;
                }
            }
        }
        Ok(())
    }

    /// The rows that fill a window of this size.
    pub fn rows(&mut self, size: Size) -> Result<Vec<Line<'static>>> {
        self.size = size;
        let Place { mut line, mut row } = self.first_in_view()?;
        let mut rows = Vec::new();
        while rows.len() < size.height.into() && line < self.length().unwrap_or(0) {
            let (wrapped, next) = self.wrapped(line)?;
            let skipped = row.min(wrapped.len() - 1);
            rows.extend(wrapped.into_iter().skip(skipped));
            (line, row) = (next, 0);
        }
        Ok(rows)
    }

    /// Where the window is, and how any search is going.
    pub fn status(&self, is_growing: bool) -> String {
        let Some(source) = &self.source else { return String::new() };
        let place = match self.top {
            None if is_growing => "following".to_owned(),
            None => "end".to_owned(),
            Some(top) => format!("{}%", 100 * top.line / source.length().max(1)),
        };
        let search = match &self.search {
            Search::Scanning(scan) => format!("searching {}% · ", scan.percent(source)),
            Search::NotFound => "no match · ".to_owned(),
            Search::Idle | Search::At(_) => String::new(),
        };
        format!("{search}{place} · {}", bytesize::ByteSize(source.length()))
    }

    pub fn go(&mut self, motion: Motion) -> Result<()> {
        self.search = Search::Idle;
        let (from, rows) = (self.first_in_view()?, motion.rows(self.size.height.into()));
        let to = match motion {
            Motion::First => Place::default(),
            Motion::Last => self.last_page()?,
            _ if rows < 0 => self.above(from, rows.unsigned_abs())?,
            _ => self.below(from, rows.unsigned_abs())?,
        };
        self.top = (to < self.last_page()?).then_some(to);
        Ok(())
    }

    /// Where the window is, for [`Pager::search`] to start from.
    pub fn bookmark(&self) -> Option<Place> {
        self.top
    }

    /// Goes back to `bookmark` and looks for `words` from there.
    pub fn search(&mut self, words: &str, bookmark: Option<Place>) -> Result<()> {
        (self.pattern, self.top, self.search) = (Pattern(words.to_owned()), bookmark, Search::Idle);
        self.search_on(true)
    }

    /// Looks for the match after or before the one that is shown.
    pub fn search_on(&mut self, is_forward: bool) -> Result<()> {
        let from = match self.search {
            _ if self.pattern.0.is_empty() => return Ok(()),
            Search::At(line) if is_forward => self.wrapped(line)?.1,
            Search::At(line) => line,
            _ => self.first_in_view()?.line,
        };
        self.search = Search::Scanning(Scan::new(from, is_forward));
        Ok(())
    }

    fn show_match(&mut self, line: u64) -> Result<()> {
        self.search = Search::At(line);
        let has_match = |row: &Line<'_>| row.spans.iter().any(|span| span.style == MATCH);
        let (rows, _) = self.wrapped(line)?;
        // A match with no mark runs over the cut at the end of a very long line.
        let row = rows.iter().position(has_match).unwrap_or(rows.len() - 1);
        self.top = Some(self.above(Place { line, row }, usize::from(self.size.height) / 3)?);
        Ok(())
    }

    fn first_in_view(&self) -> Result<Place> {
        let last_page = self.last_page()?;
        Ok(self.top.map_or(last_page, |top| top.min(last_page)))
    }

    fn last_page(&self) -> Result<Place> {
        self.above(Place { line: self.length().unwrap_or(0), row: 0 }, self.size.height.into())
    }

    fn above(&self, mut place: Place, mut rows: usize) -> Result<Place> {
        while let Some(source) = self.source.as_ref().filter(|_| rows > place.row && place.line > 0)
        {
            rows -= place.row;
            let line = source.line_start(place.line - 1)?;
            place = Place { line, row: self.wrapped(line)?.0.len() };
        }
        Ok(Place { row: place.row.saturating_sub(rows), ..place })
    }

    fn below(&self, from: Place, rows: usize) -> Result<Place> {
        let mut place = Place { row: from.row + rows, ..from };
        while place.line < self.length().unwrap_or(0) {
            let (wrapped, next) = self.wrapped(place.line)?;
            let Some(row) = place.row.checked_sub(wrapped.len()) else { break };
            place = Place { line: next, row };
        }
        Ok(place)
    }

    /// The rows of the line at `start`, at least one, and where the next line starts.
    fn wrapped(&self, start: u64) -> Result<(Vec<Line<'static>>, u64)> {
        let line = self.source.as_ref().map(|source| source.line(start)).transpose()?;
        let (safe, next) = line.unwrap_or_default();
        Ok((look::wrap(&self.pattern.mark(look::painted(&safe)), self.size.width.into()), next))
    }
}
