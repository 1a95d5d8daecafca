//! The patterns of `branches` and its like. They are no globs: `?` and `+` repeat what is before them.

use regex::Regex;

/// Each pattern, and whether it takes names in or, after a `!`, out again.
pub struct Filter(Vec<(Regex, bool)>);

impl Filter {
    pub fn new(patterns: impl IntoIterator<Item = String>) -> Result<Self, String> {
        let compile = |whole: String| {
            let pattern = whole.strip_prefix('!').unwrap_or(&whole);
            let regex = Regex::new(&format!("(?s)^{}$", translate(pattern)));
            Ok((regex.map_err(|_| format!("`{whole}` is no valid pattern"))?, pattern == whole))
        };
        patterns.into_iter().map(compile).collect::<Result<_, _>>().map(Self)
    }

    /// The last pattern that matches decides.
    pub fn takes_in(&self, name: &str) -> bool {
        self.0.iter().rfind(|(regex, _)| regex.is_match(name)).is_some_and(|(_, is_in)| *is_in)
    }
}

fn translate(mut rest: &str) -> String {
    let mut regex = String::new();
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        let (part, length) = match (first, after.chars().next()) {
            _ if rest.starts_with("**/") && (regex.is_empty() || regex.ends_with('/')) => {
                ("(?:.*/)?".into(), 3)
            }
            ('*', Some('*')) => ("(?:.*)".into(), 2),
            ('*', _) => ("(?:[^/]*)".into(), 1),
            ('?' | '+', _) if !regex.is_empty() => (first.into(), 1),
            ('[', _) => {
                let length = rest.find(']').map_or(rest.len(), |end| end + 1);
                (rest[..length].to_owned(), length)
            }
            ('\\', Some(escaped)) => (regex::escape(&escaped.to_string()), 1 + escaped.len_utf8()),
            _ => (regex::escape(&first.to_string()), first.len_utf8()),
        };
        regex.push_str(&part);
        rest = &rest[length..];
    }
    regex
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn takes_in(patterns: &str, name: &str) -> bool {
        Filter::new(patterns.split(' ').map(String::from)).unwrap().takes_in(name)
    }

    #[test]
    fn each_sign_means_what_github_says() {
        for (patterns, taken, left) in [
            ("release/*", "release/1", "release/1/fix"),
            ("release/**", "release/1/fix", "releases/1"),
            ("**/docs/**", "docs/a", "mydocs/a"),
            ("v[12].[0-9]+", "v1.10", "v1x1"),
            ("colou?r", "color", "colosr"),
            ("** !wip/** wip/done", "wip/done", "wip/other"),
            (r"c\+\+", "c++", "cc"),
        ] {
            assert!(takes_in(patterns, taken) && !takes_in(patterns, left), "{patterns}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_name_with_each_character_escaped_takes_in_itself_alone(name in r"[a*?+!.()|^$\[\]\\é/]{1,8}") {
            let escaped: String = name.chars().flat_map(|c| ['\\', c]).collect();
            prop_assert!(takes_in(&escaped, &name) && !takes_in(&escaped, &(name.clone() + "a")));
        }
    }
}
