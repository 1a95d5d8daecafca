//! `local-ci dash`: its screens on ratatui's test backend, and the binary on a pseudo-terminal.

mod logs;
mod process;
mod screens;

use local_ci::config::Config;
use local_ci::report::dash::App;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Cell;
use ratatui::crossterm::event::KeyCode;
use serde_json::{Value, json};

use crate::support::{World, read, wait_until};

const ENTER: &str = "\n";
const ESC: &str = "\x1b";

/// The dashboard of a world, at 80x24.
struct Dash {
    app: App,
    terminal: Terminal<TestBackend>,
}

impl Dash {
    fn open(world: &World) -> Self {
        let file = world.config_file();
        let mut config: Value =
            if file.exists() { serde_json::from_str(&read(&file)).unwrap() } else { json!({}) };
        config["state"] = json!(world.state());
        let app = App::new(Config::parse(&config.to_string(), file).unwrap(), None).unwrap();
        let mut dash = Self { app, terminal: Terminal::new(TestBackend::new(80, 24)).unwrap() };
        dash.draw();
        dash
    }

    fn draw(&mut self) {
        self.terminal.draw(|frame| self.app.draw(frame)).unwrap();
    }

    fn keys(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            let code = match key {
                '\n' => KeyCode::Enter,
                '\x1b' => KeyCode::Esc,
                '↓' => KeyCode::Down,
                '→' => KeyCode::Right,
                key => KeyCode::Char(key),
            };
            self.app.press(code.into());
            self.draw();
        }
        self
    }

    fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        self.terminal.backend_mut().resize(width, height);
        self.draw();
        self
    }

    fn rows(&self) -> impl Iterator<Item = &[Cell]> {
        let buffer = self.terminal.backend().buffer();
        buffer.content.chunks(buffer.area.width.into())
    }

    fn text(&self) -> String {
        let line = |row: &[Cell]| row.iter().map(Cell::symbol).collect::<String>();
        self.rows().map(|row| line(row).trim_end().to_owned() + "\n").collect()
    }

    /// The first cell of the last place that shows `words`.
    #[track_caller]
    fn cell(&self, words: &str) -> &Cell {
        let places = self.rows().flat_map(|row| row.windows(words.chars().count()));
        let found = places.filter(|at| at.iter().map(Cell::symbol).collect::<String>() == words);
        &found.last().unwrap_or_else(|| panic!("no {words:?} in:\n{}", self.text()))[0]
    }

    #[track_caller]
    fn shows(&mut self, words: &str) -> &mut Self {
        assert!(self.text().contains(words), "the screen lacks {words:?}:\n{}", self.text());
        self
    }

    #[track_caller]
    fn lacks(&mut self, words: &str) -> &mut Self {
        assert!(!self.text().contains(words), "the screen shows {words:?}:\n{}", self.text());
        self
    }

    /// Lets time pass with no key, drawing only when the dashboard asks to.
    #[track_caller]
    fn comes_to_show(&mut self, words: &str) -> &mut Self {
        wait_until(words, || {
            if self.app.tick() {
                self.draw();
            }
            self.text().contains(words)
        });
        self
    }
}

/// A world in which `app` has been checked once by `check`.
fn checked(check: &str) -> World {
    let (world, _) = World::with_app(json!({ "check": check }));
    world.run(&["poll"]).ok();
    world
}
