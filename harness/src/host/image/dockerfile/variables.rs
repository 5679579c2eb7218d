//! The arguments that `FROM` can use, and Docker's rules for filling them in.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::str::Chars;

type Input<'a> = Peekable<Chars<'a>>;

pub struct Variables<'a> {
    /// A value is `None` if only the builder can work it out.
    values: BTreeMap<String, Option<String>>,
    given: &'a BTreeMap<String, String>,
    escape: char,
}

/// The arguments that BuildKit defines by itself.
fn platform_arguments(platform: &str) -> impl Iterator<Item = (String, &str)> {
    let (system, architecture) = platform.split_once('/').unwrap_or_default();
    let parts = [("PLATFORM", platform), ("OS", system), ("ARCH", architecture), ("VARIANT", "")];
    ["BUILD", "TARGET"].into_iter().flat_map(move |side| parts.map(|(part, value)| (format!("{side}{part}"), value)))
}

pub fn mentions_platform(text: &str) -> bool {
    platform_arguments("").any(|(name, _)| text.split(|character| !is_in_name(character)).any(|word| word == name))
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl<'a> Variables<'a> {
    pub fn new(given: &'a BTreeMap<String, String>, platform: &str, escape: char) -> Self {
        let with_value = |(name, own): (String, &str)| {
            let value = given.get(&name).map_or(own, String::as_str).to_owned();
            (name, Some(value))
        };
        Self { values: platform_arguments(platform).map(with_value).collect(), given, escape }
    }

    /// Takes what follows `ARG`: any number of NAME or NAME=DEFAULT.
    pub fn declare(&mut self, arguments: &str) {
        for word in self.words(arguments) {
            let (name, default) = word.split_once('=').map_or((word, None), |(name, default)| (name, Some(default)));
            let given = self.given.get(name).cloned().map(Some);
            if let Some(value) = given.or_else(|| default.map(|default| self.expand(default))) {
                self.values.insert(name.to_owned(), value);
            }
        }
    }

    /// Splits at white space that is neither quoted nor escaped.
    fn words<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let (mut quote, mut is_escaped) = (None, false);
        let is_gap = |character: char| {
            match quote {
                _ if is_escaped => is_escaped = false,
                Some(open) if character == open => quote = None,
                None | Some('"') if character == self.escape => is_escaped = true,
                None if matches!(character, '"' | '\'') => quote = Some(character),
                None => return character.is_whitespace(),
                Some(_) => {}
            }
            false
        };
        text.split(is_gap).filter(|word| !word.is_empty()).collect()
    }

    /// Gives nothing for the forms with a pattern, such as `${NAME%.*}`, or for a mistake.
    pub fn expand(&self, word: &str) -> Option<String> {
        self.expand_until(&mut word.chars().peekable(), None)
    }

    fn expand_until(&self, input: &mut Input, end: Option<char>) -> Option<String> {
        let mut expanded = String::new();
        loop {
            match input.next() {
                next if next == end => return Some(expanded),
                None => return None,
                Some('$') => expanded += &self.substitute(input)?,
                Some('"') => expanded += &self.expand_until(input, Some('"'))?,
                Some('\'') if end != Some('"') => expanded.extend(input.take_while(|character| *character != '\'')),
                Some(character) if character == self.escape => expanded.extend(input.next()),
                Some(character) => expanded.push(character),
            }
        }
    }

    /// Reads what follows a `$`.
    fn substitute(&self, input: &mut Input) -> Option<String> {
        let is_braced = input.next_if_eq(&'{').is_some();
        let name: String = std::iter::from_fn(|| input.next_if(|character| is_in_name(*character))).collect();
        let mut value = match self.values.get(&name) {
            Some(declared) => Some(declared.clone()?),
            None => None,
        };
        if !is_braced || input.next_if_eq(&'}').is_some() {
            return Some(value.unwrap_or_default());
        }
        // With a colon, an empty value counts as none.
        if input.next_if_eq(&':').is_some() {
            value.take_if(|value| value.is_empty());
        }
        let (operator, word) = (input.next()?, self.expand_until(input, Some('}'))?);
        match operator {
            '-' => Some(value.unwrap_or(word)),
            '+' => Some(value.map(|_| word).unwrap_or_default()),
            '?' => value,
            _ => None,
        }
    }
}
