//! A repo's `secrets`: where each value is, and which runs get it.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::json;
use super::values::Text;
use crate::error::Problem;
use crate::model::Trigger;
use crate::text;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Secret {
    /// The file that holds the value.
    pub file: PathBuf,
    /// Which runs get it. Default: `branches`.
    #[serde(default, rename = "for")]
    pub reach: Reach,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
    /// Deploys alone.
    Deploy,
    /// Deploys, and the checks of named branches.
    #[default]
    Branches,
    /// Also pull requests, topic branches and runs by hand.
    All,
}

impl From<Text> for Secret {
    fn from(Text(file): Text) -> Self {
        Self { file: file.into(), reach: Reach::default() }
    }
}

impl Secret {
    /// Masking anything shorter would garble logs, and show the value by where it did.
    pub const SHORTEST: usize = 6;
    /// Linux takes a variable of up to 128 KiB.
    pub const LONGEST: usize = 64 << 10;

    /// `None` is a run on the working directory.
    pub fn goes_to(&self, trigger: Option<Trigger>) -> bool {
        match self.reach {
            Reach::Deploy => trigger == Some(Trigger::Deploy),
            Reach::Branches => matches!(trigger, Some(Trigger::Deploy | Trigger::NamedBranch)),
            Reach::All => true,
        }
    }

    /// The file's text, less any line break at its end. No error holds a part of it.
    pub fn read(&self) -> Result<String, Problem> {
        let name = self.file.to_string_lossy();
        let refuse =
            |fault: String, fix: &str| Err(Problem::refused(format!("{name} {fault}"), fix));
        let Some(text) = json::read(&self.file, &name)? else {
            // Someone may have pasted the value itself.
            let own = self.file.file_name().unwrap_or_default().to_string_lossy();
            let shown = if own.len() > 20 { text::shorten(&own, 12) } else { own };
            return Err(Problem::refused(
                format!("{} does not exist", self.file.with_file_name(&*shown).display()),
                "`secrets` names files, not values: put the value in one, with mode 600",
            ));
        };
        let value = text.replace("\r\n", "\n").trim_end_matches('\n').to_owned();
        if value.trim().len() < Self::SHORTEST {
            let fault = format!("holds under {} characters, too few to mask", Self::SHORTEST);
            refuse(fault, "use a longer value, or set it in `env`")
        } else if value.len() > Self::LONGEST || value.contains('\0') {
            let fault = "is over 64 KiB or holds a NUL, so it cannot be a variable".to_owned();
            refuse(fault, "have the command read the file itself")
        } else {
            Ok(value)
        }
    }
}
