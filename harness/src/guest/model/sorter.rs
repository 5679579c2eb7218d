//! Tells the main conversation's requests from those on the side, such as one for a title, where nothing else does.

use std::sync::LazyLock;

use anyhow::Result;
use regex::RegexSet;

use super::messages::texts;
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

    /// Nothing, unless the profile's `side_requests` matches it, or it is guessed to ask for a title.
    pub fn why_side(&self, request: &Request) -> Option<&'static str> {
        let is_for_title = || {
            !offers_tools(request)
                && any_matches(&ASKS_FOR_TITLE, request)
                && !any_matches(&self.script_requests, request)
        };
        match any_matches(&self.side_requests, request) {
            true => Some("`side_requests` matches it"),
            false => (self.guesses_titles && is_for_title()).then_some("it offers no tools, and speaks of a title"),
        }
    }

    /// Nothing, unless it looks like a request of the main conversation.
    pub fn why_main(&self, request: &Request) -> Option<&'static str> {
        let was_said = |last: &str| self.prompts[1..].iter().any(|said| last.contains(said));
        Some(match () {
            () if offers_tools(request) => "it offers tools",
            () if texts(request, Role::User).eq([self.prompts[0].as_str()]) => "its one user message is the prompt",
            () if texts(request, Role::User).next_back().is_some_and(was_said) => "it ends in what the user has said",
            () if any_matches(&self.script_requests, request) => "`script_requests` matches it",
            () => return None,
        })
    }
}
