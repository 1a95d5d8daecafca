//! From a step's `shell` to the command that runs its script.

use std::path::Path;

pub struct ScriptShell {
    words: Vec<String>,
}

impl ScriptShell {
    /// `shell` is empty if the workflow names none.
    pub fn named(shell: &str) -> Result<Self, String> {
        let template = match shell.trim() {
            "" => "bash -e {0}",
            "bash" => "bash --noprofile --norc -e -o pipefail {0}",
            "sh" => "sh -e {0}",
            "python" => "python {0}",
            "pwsh" => "pwsh -command \". '{0}'\"",
            custom => custom,
        };
        let words = shlex::split(template).filter(|_| template.contains("{0}"));
        words.map(|words| Self { words }).ok_or_else(|| {
            format!("`{shell}` is no shell; write `bash`, `sh`, `python`, `pwsh`, or a command with `{{0}}` in it")
        })
    }

    /// For a script of our own.
    pub fn plain() -> Self {
        Self { words: ["sh", "-e", "{0}"].map(String::from).into() }
    }

    /// What the script's file must end in.
    pub fn extension(&self) -> &'static str {
        match self.words.first().map_or("", String::as_str) {
            "bash" | "sh" => ".sh",
            "python" => ".py",
            "pwsh" => ".ps1",
            _ => "",
        }
    }

    /// What goes in that file.
    pub fn content(&self, script: &str) -> String {
        match self.extension() {
            // Else a command that fails would not fail the step.
            ".ps1" => format!(
                "$ErrorActionPreference = 'Stop'\n{script}\nif ($LASTEXITCODE) {{ exit $LASTEXITCODE }}\n"
            ),
            _ => script.to_owned(),
        }
    }

    pub fn argv(&self, file: &Path) -> Vec<String> {
        self.words.iter().map(|word| word.replace("{0}", &file.to_string_lossy())).collect()
    }
}
