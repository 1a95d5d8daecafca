//! The stack of screens, and the keys that mean the same on all of them.

use std::rc::Rc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail};
use ratatui::Frame;
use ratatui::crossterm::event::KeyEvent;
use ratatui::layout::{Constraint, Layout};
use ratatui::text::{Line, Text};

use super::keys::Key;
use super::rerun::Rerun;
use super::screens::{ArtifactsScreen, ChosenRun, Pace, Reply, Repos, Runs, Screen, Steps};
use super::{chrome, look};
use crate::config::Config;
use crate::engine::select;
use crate::error;
use crate::model::{Outcome, RunId, RunStatus};
use crate::report::out::{PLAIN, RED};
use crate::report::summary;
use crate::store::Store;
use crate::store::overview::Brief;

/// Ages on the screen grow, and some troubles leave no trace in the [`Pulse`].
const REDRAW_EVERY: Duration = Duration::from_secs(10);

pub struct App {
    config: Rc<Config>,
    /// Never empty; the last is shown.
    screens: Vec<Box<dyn Screen>>,
    /// Stands in for the hints until the next key.
    notice: Option<Line<'static>>,
    shows_help: bool,
    reruns: Vec<Rerun>,
    /// Whether to show the newest rerun when it begins: only if no key has come since `r`.
    awaits_rerun: bool,
    pulse: Pulse,
    drawn: Instant,
    has_quit: bool,
}

/// What changes when a poll, a run or a verdict happens, and is cheap to look at.
#[derive(Default, PartialEq)]
struct Pulse {
    last_poll: Option<SystemTime>,
    repos: Vec<(RunId, u64)>,
}

impl App {
    /// Starts at the runs of `repo`, or else at the list of repos.
    pub fn new(config: Config, repo: Option<&str>) -> Result<Self> {
        let config = Rc::new(config);
        let mut screens: Vec<Box<dyn Screen>> = vec![Box::new(Repos::new(Rc::clone(&config)))];
        if let Some(name) = repo {
            screens.push(Box::new(Runs::new(Store::at(config.state()).named_repo(&config, name)?)));
        }
        Ok(Self {
            pulse: Pulse::of(&config),
            config,
            screens,
            notice: None,
            shows_help: false,
            reruns: Vec::new(),
            awaits_rerun: false,
            drawn: Instant::now(),
            has_quit: false,
        })
    }

    pub fn has_quit(&self) -> bool {
        self.has_quit
    }

    /// How long to wait for a key before the next [`App::tick`].
    pub fn patience(&self) -> Duration {
        Duration::from_millis(match self.screen().pace() {
            Pace::Busy => 0,
            Pace::Still if self.reruns.is_empty() => 500,
            Pace::Live | Pace::Still => 200,
        })
    }

    /// Looks for news, and says whether a new frame is due.
    pub fn tick(&mut self) -> bool {
        let has_news = self.tend_reruns();
        let before = std::mem::replace(&mut self.pulse, Pulse::of(&self.config));
        has_news
            || before != self.pulse
            || self.screen().pace() != Pace::Still
            || self.drawn.elapsed() >= REDRAW_EVERY
    }

    pub fn press(&mut self, event: KeyEvent) {
        (self.notice, self.awaits_rerun) = (None, false);
        let is_closing_help = std::mem::take(&mut self.shows_help);
        let result = match Key::of(event) {
            _ if is_closing_help => Ok(()),
            _ if self.screen().prompt().is_some() => self.screen_mut().type_key(event),
            Some(key) => self.obey(key),
            None => Ok(()),
        };
        if let Err(error) = result {
            self.notice = Some(complaint(&error));
        }
    }

    pub fn draw(&mut self, frame: &mut Frame<'_>) {
        self.drawn = Instant::now();
        let (whole, screen) = (frame.area(), self.screen());
        let words = screen.prompt().map(chrome::prompt).or_else(|| self.notice.clone());
        let foot = words.map(|words| look::wrap(&words, whole.width.into())).unwrap_or_default();
        let foot_height = Constraint::Length(look::cells(foot.len()).min(whole.height / 3).max(1));
        let [top, body, bottom] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1), foot_height])
                .areas(whole);
        frame.render_widget(chrome::trail(&self.screens), top);
        if foot.is_empty() {
            chrome::draw_hints(frame, bottom, screen);
        } else {
            frame.render_widget(Text::from(foot), bottom);
        }
        if let Err(error) = self.screen_mut().draw(frame, body) {
            frame
                .render_widget(Text::from(look::wrap(&complaint(&error), body.width.into())), body);
        }
        if self.shows_help {
            chrome::draw_help(frame, body);
        }
    }

    fn obey(&mut self, key: Key) -> Result<()> {
        match key {
            Key::Quit => self.has_quit = true,
            Key::Help => self.shows_help = true,
            Key::Back => self.screens.truncate((self.screens.len() - 1).max(1)),
            Key::Rerun => self.rerun()?,
            Key::Cancel => self.cancel()?,
            key => match self.screen_mut().press(key)? {
                Reply::Stay => {}
                Reply::Open(screen) => self.screens.push(screen),
                Reply::OpenArtifacts(run, step) => match ArtifactsScreen::open(*run, step) {
                    Some(screen) => self.screens.push(Box::new(screen)),
                    None => self.say("this run has no artifacts".to_owned()),
                },
                Reply::Say(words) => self.say(words),
            },
        }
        Ok(())
    }

    fn rerun(&mut self) -> Result<()> {
        let chosen_run = self.screen().chosen_run().context("there is no run here to rerun")?;
        let subject = chosen_run.brief.subject.clone();
        if self.reruns.iter().any(|rerun| rerun.chosen_run.brief.subject.sha() == subject.sha()) {
            bail!("a rerun of {} is already on its way", subject.short());
        }
        self.reruns.push(Rerun::start(&self.config, chosen_run)?);
        self.awaits_rerun = self.screens.len() > 1;
        self.say(format!("the rerun of {} is on its way, even if you quit", subject.short()));
        Ok(())
    }

    fn cancel(&mut self) -> Result<()> {
        let ChosenRun { records, brief } =
            self.screen().chosen_run().context("nothing is running")?;
        // The list of repos shows one run of each, and which of several is meant is for the user to say.
        if self.screens.len() == 1
            && select::running(&Store::at(self.config.state()), Some(&records), None)?.len() > 1
        {
            self.screens.push(Box::new(Runs::new(records)));
            self.say("several checks are running; choose one, and press c again".to_owned());
            return Ok(());
        }
        let running = brief.run.filter(|_| brief.status == RunStatus::Running);
        if !running.is_some_and(|id| records.run(id).cancel(&Outcome::Cancelled)) {
            bail!("that run is not running");
        }
        self.say(format!("asked the run of {} to stop", brief.subject.short()));
        Ok(())
    }

    fn tend_reruns(&mut self) -> bool {
        let before = (self.notice.clone(), self.awaits_rerun);
        self.show_awaited_rerun();
        for rerun in self.reruns.extract_if(.., |rerun| rerun.has_ended()) {
            self.notice = Some(match rerun.result() {
                Ok(run) => look::painted(&summary::verdict_line(&run.repo, &Brief::of_run(&run))),
                Err(error) => complaint(&error),
            });
        }
        before != (self.notice.clone(), self.awaits_rerun)
    }

    fn show_awaited_rerun(&mut self) {
        if let Some(rerun) = self.reruns.last().filter(|_| self.awaits_rerun)
            && let Some(run) = rerun.run()
            && let Ok(steps) = Steps::open(rerun.chosen_run.records.clone(), run.id)
        {
            self.screens.truncate(2);
            self.screens.push(Box::new(steps));
            (self.notice, self.awaits_rerun) = (None, false);
        }
    }

    fn say(&mut self, words: String) {
        self.notice = Some(look::span(PLAIN, words).into());
    }

    fn screen(&self) -> &dyn Screen {
        self.screens[self.screens.len() - 1].as_ref()
    }

    fn screen_mut(&mut self) -> &mut dyn Screen {
        let last = self.screens.len() - 1;
        self.screens[last].as_mut()
    }
}

impl Pulse {
    fn of(config: &Config) -> Self {
        let store = Store::at(config.state());
        let repos = store.shown_repos(config).unwrap_or_default();
        let repos = repos.iter().map(|repo| (repo.last_run_id(), repo.results().bytes())).collect();
        Self { last_poll: store.last_poll().time(), repos }
    }
}

fn complaint(error: &anyhow::Error) -> Line<'static> {
    look::span(RED, error::explain(error)).into()
}
