//! What each key asks for.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Move(Motion),
    Open,
    Back,
    Artifacts,
    Act,
    Search,
    NextMatch,
    PreviousMatch,
    Rerun,
    Cancel,
    Help,
    Quit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    Rows(isize),
    HalfPages(isize),
    First,
    Last,
}

pub const HELP: [(&str, &str); 13] = [
    ("↑ ↓  k j", "move or scroll"),
    ("PgUp PgDn  b Space", "a page"),
    ("Ctrl-U Ctrl-D", "half a page"),
    ("Home End  g G", "first or last; the end of a log follows it"),
    ("→ Enter  l", "open"),
    ("← Esc  h", "go back"),
    ("/", "search the log"),
    ("n N", "next or previous match"),
    ("a", "list the run's artifacts"),
    ("o", "do an artifact's action"),
    ("r", "check the run's commit again"),
    ("c", "cancel the run"),
    ("q  Ctrl-C", "quit; runs carry on"),
];

impl Key {
    pub fn of(event: KeyEvent) -> Option<Self> {
        use KeyCode::{Backspace, Char, Down, End, Enter, Esc, Home, Left, Right, Up};
        let is_control = event.modifiers.contains(KeyModifiers::CONTROL);
        Some(match (event.code, is_control) {
            (Up | Char('k'), false) => Self::Move(Motion::Rows(-1)),
            (Down | Char('j'), false) => Self::Move(Motion::Rows(1)),
            (Char('u'), true) => Self::Move(Motion::HalfPages(-1)),
            (Char('d'), true) => Self::Move(Motion::HalfPages(1)),
            (KeyCode::PageUp | Char('b'), _) => Self::Move(Motion::HalfPages(-2)),
            (KeyCode::PageDown | Char(' ' | 'f'), _) => Self::Move(Motion::HalfPages(2)),
            (Home | Char('g'), false) => Self::Move(Motion::First),
            (End | Char('G'), false) => Self::Move(Motion::Last),
            (Right | Enter | Char('l'), false) => Self::Open,
            (Left | Esc | Backspace | Char('h'), false) => Self::Back,
            (Char('a'), false) => Self::Artifacts,
            (Char('o'), false) => Self::Act,
            (Char('/'), false) => Self::Search,
            (Char('n'), false) => Self::NextMatch,
            (Char('N'), false) => Self::PreviousMatch,
            (Char('r'), false) => Self::Rerun,
            (Char('c'), false) => Self::Cancel,
            (Char('?'), false) => Self::Help,
            (Char('q'), false) | (Char('c'), true) => Self::Quit,
            _ => return None,
        })
    }
}

impl Motion {
    /// How many rows down it goes in a view `height` rows tall.
    pub fn rows(self, height: usize) -> isize {
        match self {
            Self::Rows(rows) => rows,
            Self::HalfPages(halves) => halves * (height / 2).max(1).cast_signed(),
            Self::First => isize::MIN,
            Self::Last => isize::MAX,
        }
    }
}
