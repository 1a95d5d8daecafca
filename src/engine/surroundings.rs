//! Which of the rules on what steps inherit apply to a target.

use std::path::Path;

use super::Engine;
use super::target::Target;
use crate::config::Repo;
use crate::exec::{Inherited, Secrets, Shell};
use crate::github::GitHub;
use crate::model::{Policy, Slug};
use crate::sys::paths;
use crate::text;

pub(super) struct Surroundings<'a> {
    settings: Option<&'a Repo>,
    inherited: Inherited<'a>,
    /// The variables that led to another checkout.
    shut_out: Vec<String>,
}

impl<'a> Surroundings<'a> {
    /// The work asks gh and git, so it is handed back to be done beside the checkout at `top`.
    pub fn finder(
        github: &'a GitHub,
        target: &Target<'a>,
        top: &Path,
    ) -> impl FnOnce() -> Self + Send + use<'a> {
        let Target { project, settings, policy, .. } = *target;
        let commit_top = target.subject.commit().map(|_| paths::real(top));
        move || {
            let mut inherited = Inherited::new(settings);
            if policy == Policy::Commit {
                let host = project.slug.as_ref().map_or(Slug::PUBLIC_HOST, |slug| &slug.host);
                inherited.withhold_tokens(github, host);
            }
            let shut_out = commit_top.map(|top| {
                inherited.shut_out_other_checkouts(&top, &|other| project.has_checkout_at(other))
            });
            Self { settings, inherited, shut_out: shut_out.unwrap_or_default() }
        }
    }

    pub fn into_shell(self, engine: &Engine<'_>, secrets: &Secrets) -> Shell {
        if !self.shut_out.is_empty() {
            let names = text::some_of(&self.shut_out);
            engine
                .progress(&format!("the steps do not get what leads to your own files in {names}"));
        }
        let wrapper = self.settings.map(|repo| repo.wrapper.clone()).unwrap_or_default();
        let mut environment = self.inherited.finish();
        secrets.add_to(&mut environment);
        Shell { environment: environment.into(), wrapper }
    }
}
