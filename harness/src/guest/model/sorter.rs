//! Tells the main conversation's requests from those on the side, such as one for a title, where nothing else does.

use std::sync::LazyLock;

use anyhow::Result;
use regex::RegexSet;

use crate::protocol::model::{Request, Role};

static ASKS_FOR_TITLE: LazyLock<RegexSet> = LazyLock::new(|| {
    let patterns =
        [r"(?i)\b(title|headline)\b", r"(?i)\b(name|summari[sz]e) (for )?(this|the) (chat|conversation|session)"];
    RegexSet::new(patterns).expect("valid regexes")
});

pub struct Sorter {
    /// The prompt, and then what the user has said since.
    pub prompts: Vec<String>,
    /// Whether a request without tools that speaks of a title is on the side, although no profile says so.
    pub guesses_titles: bool,
    side_requests: RegexSet,
    script_requests: RegexSet,
}

pub fn texts(request: &Request, role: Role) -> impl DoubleEndedIterator<Item = &str> {
    request.messages.iter().filter(move |message| message.role == role).map(|message| message.text.trim())
}

fn offers_tools(request: &Request) -> bool {
    request.tools.iter().any(|tool| !tool.is_indirect)
}

fn any_matches(patterns: &RegexSet, request: &Request) -> bool {
    let mut texts = texts(request, Role::System).chain(texts(request, Role::User));
    !patterns.is_empty() && texts.any(|text| patterns.is_match(text))
}

impl Sorter {
    pub fn new(prompt: &str, side_requests: &[String], script_requests: &[String]) -> Result<Self> {
        Ok(Self {
            prompts: vec![prompt.trim().to_owned()],
            guesses_titles: false,
            side_requests: RegexSet::new(side_requests)?,
            script_requests: RegexSet::new(script_requests)?,
        })
    }

    /// Whether the profile's `side_requests` names it, or need not.
    pub fn is_named_as_side(&self, request: &Request) -> bool {
        let is_for_title = || {
            !offers_tools(request)
                && any_matches(&ASKS_FOR_TITLE, request)
                && !any_matches(&self.script_requests, request)
        };
        any_matches(&self.side_requests, request) || self.guesses_titles && is_for_title()
    }

    pub fn looks_like_main(&self, request: &Request) -> bool {
        let was_said = |last: &str| self.prompts[1..].iter().any(|said| last.contains(said));
        offers_tools(request)
            || texts(request, Role::User).eq([self.prompts[0].as_str()])
            || texts(request, Role::User).next_back().is_some_and(was_said)
            || any_matches(&self.script_requests, request)
    }
}
