//! Running the dashboard on the real terminal, and giving that back however the dashboard ends.

use std::io::{self, BufWriter, IsTerminal};
use std::mem::ManuallyDrop;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::{panic, thread};

use anyhow::{Result, bail};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, Event};
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use ratatui::style::{Color, Style};

use super::App;
use crate::error::Problem;
use crate::report::out;
use crate::sys::interrupt;

/// While one lives, the terminal is ours.
struct Takeover;

pub fn show(mut app: App) -> Result<()> {
    if !is_on_a_terminal() || std::env::var_os("TERM").is_some_and(|term| term == "dumb") {
        bail!(Problem::refused(
            "`dash` needs a terminal",
            "use `ssh -t HOST local-ci dash`, or `local-ci status` for plain text",
        ));
    }
    let _deferral = interrupt::defer();
    let _takeover = Takeover::begin()?;
    run(&mut app)
}

fn run(app: &mut App) -> Result<()> {
    let backend = CrosstermBackend::new(BufWriter::with_capacity(64 << 10, io::stdout()));
    // Dropping it would panic if the terminal had gone, and `Takeover` does all that it would do.
    let mut terminal = ManuallyDrop::new(Terminal::new(backend)?);
    let (events, has_colour) = (listen()?, out::has_colour(&io::stdout()));
    let mut is_due = true;
    while !app.has_quit() && interrupt::pending().is_none() && is_on_a_terminal() {
        if is_due {
            terminal.draw(|frame| {
                app.draw(frame);
                if !has_colour {
                    let (area, plain) = (frame.area(), Style::new().fg(Color::Reset));
                    frame.buffer_mut().set_style(area, plain.bg(Color::Reset));
                }
            })?;
        }
        is_due = match events.recv_timeout(app.patience()) {
            Ok(event) => {
                if let Some(key) = event?.as_key_press_event() {
                    app.press(key);
                }
                true
            }
            Err(RecvTimeoutError::Timeout) => app.tick(),
            Err(RecvTimeoutError::Disconnected) => break,
        };
    }
    Ok(())
}

/// Keys are read on a thread, because crossterm never returns from a terminal that has gone.
fn listen() -> io::Result<Receiver<io::Result<Event>>> {
    let (sender, events) = mpsc::sync_channel(0);
    thread::Builder::new().spawn(move || while sender.send(event::read()).is_ok() {})?;
    Ok(events)
}

/// A terminal that has hung up is a terminal no more.
fn is_on_a_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

impl Takeover {
    fn begin() -> Result<Self> {
        // Before the message is printed, or it would vanish with the alternate screen.
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
        }));
        terminal::enable_raw_mode()?;
        let takeover = Self;
        execute!(io::stdout(), EnterAlternateScreen)?;
        Ok(takeover)
    }
}

impl Drop for Takeover {
    fn drop(&mut self) {
        give_back();
    }
}

fn give_back() {
    if terminal::is_raw_mode_enabled().unwrap_or(true) {
        let _ = terminal::disable_raw_mode();
        let _ = execute!(io::stdout(), LeaveAlternateScreen, cursor::Show);
    }
}
