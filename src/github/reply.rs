//! Reading gh's answers. gh exits 1 for nearly every failure, so the HTTP code decides.

use std::fmt;
use std::time::{Duration, SystemTime};

use crate::error;
use crate::sys::Cmd;

const GH_NOT_SIGNED_IN: i32 = 4;

/// Why a call did not go through, in words that name the fix.
#[derive(Debug, Clone)]
pub struct Rejection {
    pub trouble: Trouble,
    pub cause: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trouble {
    /// No answer came. The request may still have been carried out.
    Unreachable,
    /// A 5xx.
    Server,
    /// With how long GitHub says to wait, if it does.
    RateLimited(Option<Duration>),
    /// GitHub does not have the commit.
    NotPushed,
    /// gh has no token, or GitHub does not take it.
    SignedOut,
    /// A 404: there is no such thing, or gh's account may not touch it.
    NotFound,
    /// Any other 4xx: it will not pass until someone changes something.
    Refused,
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Rejection {}

/// Runs a gh call and gives the body of its answer.
pub(super) fn body_of(call: &Cmd, host: &str) -> Result<String, Rejection> {
    let output = call.output().map_err(|error| Rejection {
        trouble: Trouble::Unreachable,
        cause: error::explain(&error),
    })?;
    let stdout = String::from_utf8_lossy(&output.stdout).replace("\r\n", "\n");
    let (head, body) = match stdout.split_once("\n\n") {
        Some(parts) if stdout.starts_with("HTTP/") => parts,
        _ => ("", stdout.as_str()),
    };
    if output.status.success() {
        return Ok(body.to_owned());
    }
    let code = match output.status.code() {
        Some(GH_NOT_SIGNED_IN) => Some(401),
        _ => http_code(head).or_else(|| http_code(&output.stderr)),
    };
    Err(Answer { code, head, body, stderr: &output.stderr }.rejection(host))
}

/// The number in `HTTP/2.0 404 Not Found`, `HTTP 502: …` or `… (HTTP 422)`.
fn http_code(words: &str) -> Option<u16> {
    let (_, rest) = words.split_once("HTTP")?.1.split_once(' ')?;
    rest.get(..3)?.parse().ok()
}

struct Answer<'a> {
    code: Option<u16>,
    head: &'a str,
    body: &'a str,
    stderr: &'a str,
}

impl Answer<'_> {
    fn rejection(&self, host: &str) -> Rejection {
        if let Some(trouble) = self.rate_limit() {
            return Rejection { trouble, cause: "GitHub's rate limit is reached".to_owned() };
        }
        let said = self.stderr.lines().next().unwrap_or("gh gave no reason");
        let (trouble, cause) = match self.code {
            None => (Trouble::Unreachable, format!("no answer from GitHub: {said}")),
            Some(code @ (408 | 500..)) => {
                (Trouble::Server, format!("GitHub is in trouble (HTTP {code})"))
            }
            Some(401) => (
                Trouble::SignedOut,
                format!(
                    "gh is not signed in, or its token is in a keyring that cron and SSH cannot \
                     open; run `gh auth login --hostname {host} --insecure-storage`"
                ),
            ),
            Some(code @ (403 | 404)) => (
                if code == 404 { Trouble::NotFound } else { Trouble::Refused },
                format!(
                    "no write access to the repo, or it is archived or misnamed (HTTP {code}); \
                     `local-ci doctor` tells which"
                ),
            ),
            Some(422) if self.mentions("no commit found") => (
                Trouble::NotPushed,
                "the commit is not pushed; push it, then run `local-ci post`".to_owned(),
            ),
            Some(code) => {
                let body = crate::text::shorten(self.body, 300);
                (Trouble::Refused, format!("GitHub refused it (HTTP {code}): {said} {body}"))
            }
        };
        Rejection { trouble, cause }
    }

    fn rate_limit(&self) -> Option<Trouble> {
        let reset = (self.header("x-ratelimit-reset"))
            .filter(|_| self.header("x-ratelimit-remaining") == Some(0))
            .and_then(|epoch| SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(epoch)))
            .map(|reset| reset.duration_since(SystemTime::now()).ok());
        let told = self.header("retry-after").map(Duration::from_secs).or(reset.flatten());
        let is_limit = match self.code {
            Some(429) => true,
            Some(403) => told.is_some() || reset.is_some() || self.mentions("rate limit"),
            None => self.mentions("rate limit"),
            Some(_) => false,
        };
        is_limit.then_some(Trouble::RateLimited(told))
    }

    fn header(&self, wanted: &str) -> Option<u64> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(':'));
        headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted))?.1.trim().parse().ok()
    }

    fn mentions(&self, words: &str) -> bool {
        [self.body, self.stderr].iter().any(|said| said.to_lowercase().contains(words))
    }
}
