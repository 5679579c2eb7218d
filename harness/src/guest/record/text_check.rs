//! The one matcher of text: `contains`, `lacks` and `matches`, whatever they are applied to.

use anyhow::Result;
use regex::bytes::Regex;

use super::needles::{ESC, Escaping, Needles, Scanner};
use crate::contract::template::Scope;
use crate::contract::{Matcher, TextExpect};

/// The ways to name the character that begins a terminal's controls in a regex, in lower case.
const ESC_IN_A_REGEX: [&str; 5] = ["\x1b", "\\x1b", "\\u001b", "{1b}", "{001b}"];

/// How much escaping a text may be under and still meet `contains`. For `lacks`, every spelling counts everywhere.
#[derive(Clone, Copy)]
pub enum Medium {
    /// What a person reads.
    Output,
    /// A message of a server or to a model, which may have been put into a string.
    Message,
    /// A request's body, which may also be a form.
    Body,
}

/// One text or regex of a matcher, with its template rendered.
pub struct TextCheck {
    pub matcher: Matcher,
    pub wanted: String,
    search: Search,
}

enum Search {
    Text(Needles),
    Regex { regex: Regex, sees_controls: bool },
}

/// The templates of one matcher.
pub fn templates(matcher: Matcher, expect: &TextExpect) -> &[String] {
    match matcher {
        Matcher::Contains => &expect.contains,
        Matcher::Lacks => &expect.lacks,
        _ => expect.matches.as_slice(),
    }
}

impl TextCheck {
    /// An error if the template cannot be rendered, or comes out empty.
    pub fn new(matcher: Matcher, template: &str, scope: &Scope, medium: Medium) -> Result<Self> {
        let wanted = scope.render_filled(template)?;
        let verbatim = |escapings| Search::Text(Needles::verbatim([wanted.clone()], escapings));
        let search = match (matcher, medium) {
            (Matcher::Lacks, _) => Search::Text(Needles::of_text(&wanted)),
            (Matcher::Contains, Medium::Output) => verbatim(&[Escaping::Terminal]),
            (Matcher::Contains, Medium::Message) => {
                verbatim(&[Escaping::Terminal, Escaping::Backslash, Escaping::Entity])
            }
            (Matcher::Contains, Medium::Body) => {
                Search::Text(Needles::verbatim([wanted.clone(), wanted.replace(' ', "+")], Escaping::ALL))
            }
            _ => {
                let sees_controls = ESC_IN_A_REGEX.iter().any(|name| wanted.to_lowercase().contains(name));
                Search::Regex { regex: Regex::new(&wanted)?, sees_controls }
            }
        };
        Ok(Self { matcher, wanted, search })
    }

    pub fn is_found_in(&self, bytes: &[u8]) -> bool {
        match &self.search {
            Search::Text(needles) => needles.occur_in(bytes),
            Search::Regex { regex, sees_controls } if *sees_controls || !bytes.contains(&ESC) => regex.is_match(bytes),
            Search::Regex { regex, .. } => regex.is_match(&Escaping::Terminal.undo(bytes)),
        }
    }

    /// To search a stream. A regex needs the whole text instead.
    pub fn scanner(&self) -> Option<Scanner> {
        match &self.search {
            Search::Text(needles) => Some(needles.scanner()),
            Search::Regex { .. } => None,
        }
    }

    /// What is wrong, given whether the text was found.
    pub fn problem(&self, is_found: bool) -> Option<String> {
        match (self.matcher, is_found) {
            (Matcher::Lacks, true) => Some(format!("found {:?}", self.wanted)),
            (Matcher::Lacks, false) | (_, true) => None,
            (Matcher::Contains, false) => Some(format!("no {:?}", self.wanted)),
            (_, false) => Some(format!("no match for {}", self.wanted)),
        }
    }
}
