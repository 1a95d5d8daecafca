//! Telling the config's `notify` command of each change, once.
//!
//! A notice is saved before its change is marked as told, and is removed after the command has taken it.

mod branches;
mod problems;

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::Engine;
use crate::error;
use crate::model::Notice;
use crate::store::notices::UnsentNotice;
use crate::sys::{Cmd, interrupt};

const GIVE_UP_AFTER: Duration = Duration::from_hours(7 * 24);

/// Which notices to send.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tries {
    /// Only new ones, so that a command which hangs does not hold up every run.
    First,
    Any,
}

impl Engine<'_> {
    /// A failure holds back only later notices on the same matter, and only until another poll.
    pub(super) fn send_notices(&self, tries: Tries) -> Result<()> {
        let Some(command) = &self.config.notify else { return Ok(()) };
        let waiting = || {
            let mut all = self.store.unsent_notices();
            all.retain(|it| self.config.find(&it.notice.repo).is_some());
            all
        };
        if waiting().is_empty() {
            return Ok(());
        }
        let Some(_turn) = self.store.take_turn_to_notify()? else { return Ok(()) };
        let retries = tries == Tries::Any && !self.has_notify_failed.get();
        let mut held_back = HashSet::new();
        while let Some(unsent) =
            waiting().into_iter().find(|it| !held_back.contains(&it.notice.matter()))
        {
            let matter = unsent.notice.matter();
            let is_due =
                (retries || unsent.cause.is_none()) && !self.is_being_settled(&unsent.notice);
            if !(is_due && self.send_notice(&command.0, unsent)?) {
                held_back.insert(matter);
            }
        }
        Ok(())
    }

    /// Says whether the command took it.
    fn send_notice(&self, command: &str, unsent: UnsentNotice) -> Result<bool> {
        let notice = &unsent.notice;
        let call = Cmd::new("sh")
            .args(["-c", command])
            .named("notify")
            .dir(self.config.file.parent().unwrap_or(Path::new("/")))
            .envs([("LOCAL_CI_EVENT", notice.event.word()), ("LOCAL_CI_MESSAGE", &notice.message)])
            .input([serde_json::json!(notice).to_string()], b'\n')
            .timeout(self.config.network_timeout());
        let cause = match call.run() {
            Ok(()) => return self.store.drop_notice(&unsent).map(|()| true),
            Err(_) if interrupt::pending().is_some() => return Ok(false),
            Err(error) => format!("{} (on \"{}\")", error::explain(&error), notice.message),
        };
        self.has_notify_failed.set(true);
        if notice.time.elapsed().is_ok_and(|age| age > GIVE_UP_AFTER) {
            self.warn(&format!("{cause}; dropped after seven days"));
            self.store.drop_notice(&unsent)?;
        } else {
            self.warn(&format!("{cause}; a later poll tries again"));
            self.store.save_notice(&UnsentNotice { cause: Some(cause), ..unsent })?;
        }
        Ok(false)
    }

    /// Until a run's entry is closed, recovery may make its notice again.
    fn is_being_settled(&self, notice: &Notice) -> bool {
        notice
            .run
            .as_ref()
            .is_some_and(|run| self.store.journal().is_run_open(&notice.repo, run.id))
    }

    /// `occasion` tells it from every other notice of the repo's, so that making it twice does no harm.
    fn make_notice(&self, notice: Option<Notice>, occasion: String) -> Result<()> {
        match notice.filter(|_| self.config.notify.is_some()) {
            Some(notice) => self.store.save_notice(&UnsentNotice { notice, occasion, cause: None }),
            None => Ok(()),
        }
    }
}
