//! The version that a workflow asks for: a number, a range as npm or Python writes one, or a word.

use std::sync::LazyLock;

use regex::Regex;
use semver::{Version, VersionReq};

/// Node's lines with long-term support, from version 4 on.
const LTS_NAMES: [&str; 11] = [
    "argon", "boron", "carbon", "dubnium", "erbium", "fermium", "gallium", "hydrogen", "iron",
    "jod", "krypton",
];
/// Other implementations of a language.
pub const FLAVOURS: [&str; 4] = ["pypy", "graalpy", "jruby", "truffleruby"];
/// The flavour of a free-threaded Python.
pub const FREE_THREADED: &str = "t";

static COMPARISON: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(>=|<=|==|!=|~=|~>|[<>=^~])?\s*v?(\d+(?:\.(?:\d+|[x*])){0,2})(?:\s*,|\s|$)")
        .expect("a valid pattern")
});

#[derive(Debug)]
pub struct Spec {
    pub flavour: &'static str,
    rule: Rule,
}

#[derive(Debug)]
enum Rule {
    /// Any of these, each a list of what must hold, or after `!=` must not.
    Range(Vec<Vec<(VersionReq, bool)>>),
    /// Only a release list could say which version these are, so they go by what is on the machine.
    Newest,
    NewestEven,
    MinorBeforeNewest,
}

impl Spec {
    /// `None` for what no released version stands for, such as `nightly`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_lowercase();
        let flavour = FLAVOURS.into_iter().find(|it| text.starts_with(it));
        let prefix = flavour.or_else(|| {
            ["cpython", "python", "ruby", "go"].into_iter().find(|it| text.starts_with(it))
        });
        let rest = text[prefix.map_or(0, str::len)..].trim_start_matches('-');
        // What follows names a build, or the version of the implementation.
        let rest = ["-dev", "-ea", "-v", "+"]
            .iter()
            .fold(rest, |rest, mark| rest.split(mark).next().unwrap_or(rest));
        let numbered = rest
            .strip_suffix(FREE_THREADED)
            .filter(|it| it.ends_with(|c: char| c.is_ascii_digit()));
        let lts = LTS_NAMES.iter().position(|name| rest.strip_prefix("lts/") == Some(name));
        let rule = match (rest, lts) {
            (_, Some(place)) => range(&(4 + 2 * place).to_string())?,
            ("" | "*" | "x" | "latest" | "stable" | "node" | "current", _) => Rule::Newest,
            ("lts" | "lts/*", _) => Rule::NewestEven,
            ("oldstable", _) => Rule::MinorBeforeNewest,
            _ => range(numbered.unwrap_or(rest))?,
        };
        Some(Self {
            flavour: flavour.or(numbered.map(|_| FREE_THREADED)).unwrap_or_default(),
            rule,
        })
    }

    /// Whether it goes by what is on the machine.
    pub fn is_floating(&self) -> bool {
        !matches!(self.rule, Rule::Range(_))
    }

    /// The newest of those that fit.
    pub fn choose<'a>(&self, versions: &[&'a Version]) -> Option<&'a Version> {
        let newest = *versions.iter().max()?;
        let fits = |version: &&Version| match &self.rule {
            Rule::Range(any) => {
                any.iter().any(|all| all.iter().all(|(rule, must)| rule.matches(version) == *must))
            }
            Rule::Newest => true,
            Rule::NewestEven => version.major.is_multiple_of(2),
            Rule::MinorBeforeNewest => {
                (version.major, version.minor + 1) == (newest.major, newest.minor)
            }
        };
        versions.iter().copied().filter(fits).max()
    }

    /// What to ask an installer for, which takes only the start of a version or a word.
    pub fn for_installer(&self) -> String {
        let first = match &self.rule {
            Rule::NewestEven => return "lts".to_owned(),
            Rule::Range(any) => any
                .last()
                .and_then(|all| all.first())
                .and_then(|(rule, _)| rule.comparators.first()),
            _ => None,
        };
        let numbers = first.map(|it| [Some(it.major), it.minor, it.patch]).unwrap_or_default();
        let numbers: Vec<String> = numbers.into_iter().flatten().map(|it| it.to_string()).collect();
        if numbers.is_empty() { "latest".to_owned() } else { numbers.join(".") }
    }
}

fn range(text: &str) -> Option<Rule> {
    let alternative = |text: &str| {
        let text = text
            .split_once(" - ")
            .map_or_else(|| text.to_owned(), |(from, to)| format!(">={from} <={}", to.trim()));
        let (mut rest, mut all) = (text.trim(), Vec::new());
        while !rest.is_empty() {
            let found = COMPARISON.captures(rest)?;
            let (sign, number) = (
                found.get(1).map_or("=", |it| it.as_str()),
                found[2].trim_end_matches(['.', 'x', '*']),
            );
            let own = match sign {
                "==" | "!=" => "=",
                "~=" | "~>" if number.matches('.').count() < 2 => "^",
                "~=" | "~>" => "~",
                same => same,
            };
            all.push((format!("{own}{number}").parse().ok()?, sign != "!="));
            rest = rest[found[0].len()..].trim_start();
        }
        (!all.is_empty()).then_some(all)
    };
    text.split("||").map(alternative).collect::<Option<_>>().map(Rule::Range)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn chosen(spec: &str) -> Option<String> {
        let all = ["3.9.18", "3.10.2", "3.12.1", "3.13.0", "20.1.0", "21.6.0", "21.7.3"]
            .map(|it| it.parse().unwrap());
        Spec::parse(spec)?.choose(&all.each_ref()).map(Version::to_string)
    }

    #[test]
    fn each_way_to_write_a_version_gives_the_newest_that_fits() {
        for (specs, expected) in [
            (
                "3.10;3.10.x;v3.10.2;==3.10.*;~=3.10.0;3.9 - 3.11;>=3.9, <3.13, !=3.12.*;python-3.10",
                Some("3.10.2"),
            ),
            ("3;3.x;^3.9;~=3.9;>= 3.9 <4;2 || 3;3.13-dev;3.13+sha512.abc", Some("3.13.0")),
            ("lts/*;lts/iron;20.x.x", Some("20.1.0")),
            ("latest;stable;*;>3", Some("21.7.3")),
            ("oldstable", Some("21.6.0")),
            ("3.1;3.11;3.10.1;nightly;head;3.13 junk;--help", None),
        ] {
            for spec in specs.split(';') {
                assert_eq!(chosen(spec).as_deref(), expected, "{spec}");
            }
        }
        let flavours = ["3.13t", "pypy-3.10-v7.3.x", "pypy3.11", "3.13"]
            .map(|it| Spec::parse(it).unwrap().flavour);
        assert_eq!(flavours, ["t", "pypy", "pypy", ""]);
    }

    proptest! {
        #![proptest_config(crate::seeded(1024))]

        #[test]
        fn any_jumble_is_refused_or_gives_an_installer_a_plain_word(text in r"[0-3.x*<>=!~^, |tvé-]{0,14}") {
            let word = Spec::parse(&text).map(|spec| spec.for_installer()).unwrap_or_default();
            prop_assert!(word.chars().all(|c| c.is_ascii_alphanumeric() || c == '.'));
        }
    }
}
