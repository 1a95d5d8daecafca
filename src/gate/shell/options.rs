//! Telling a command's options from its operands.

/// A command's arguments, sorted.
#[derive(Default)]
pub struct Arguments<'a> {
    /// `-x` and `--name`, each with its value if it has one. `-xy` is two.
    options: Vec<(String, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    /// Options may stand anywhere before `--`. `valued` lists those that take a value.
    pub fn mixed(words: &[&'a str], valued: &str) -> Self {
        Self::sort(words, valued, false)
    }

    /// The first operand ends the options, as when the operands are another command.
    pub fn leading(words: &[&'a str], valued: &str) -> Self {
        Self::sort(words, valued, true)
    }

    fn sort(words: &[&'a str], valued: &str, stops_at_operand: bool) -> Self {
        let takes_value = |option: &str| valued.split(' ').any(|name| name == option);
        let mut sorted = Self::default();
        let mut words = words.iter().copied();
        while let Some(word) = words.next().filter(|&word| word != "--") {
            if word.starts_with("--") {
                let (name, value) = match word.split_once('=') {
                    Some((name, value)) => (name, Some(value)),
                    None => (word, takes_value(word).then(|| words.next()).flatten()),
                };
                sorted.options.push((name.to_owned(), value));
            } else if let Some(letters) = word.strip_prefix('-').filter(|rest| !rest.is_empty()) {
                for (at, letter) in letters.char_indices() {
                    let name = format!("-{letter}");
                    if takes_value(&name) {
                        let attached = Some(&letters[at + 1..]).filter(|rest| !rest.is_empty());
                        sorted.options.push((name, attached.or_else(|| words.next())));
                        break;
                    }
                    sorted.options.push((name, None));
                }
            } else {
                sorted.operands.push(word);
                if stops_at_operand {
                    break;
                }
            }
        }
        sorted.operands.extend(words);
        sorted
    }

    /// Whether one of `names` is given, and not taken back by a later `--no-…`.
    pub fn has(&self, names: &str) -> bool {
        let is_named = |option: &str| names.split(' ').any(|name| name == option);
        let stance = |(option, _): &(String, _)| match option.strip_prefix("--no-") {
            Some(negated) => is_named(&format!("--{negated}")).then_some(false),
            None => is_named(option).then_some(true),
        };
        self.options.iter().rev().find_map(stance).unwrap_or(false)
    }

    /// The values given to any of `names`, in order.
    pub fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        let given =
            self.options.iter().filter(|(option, _)| names.split(' ').any(|name| name == option));
        given.filter_map(|(_, value)| *value)
    }
}
