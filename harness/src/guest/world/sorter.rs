//! Tells the script's model requests from those on the side, such as one for a title.

use std::sync::Mutex;

use anyhow::Result;
use regex::RegexSet;

use crate::contract::Agent;
use crate::guest::lock;
use crate::protocol::model::{Request, Role};

pub struct Sorter {
    prompt: String,
    side_requests: RegexSet,
    script_requests: RegexSet,
    /// What the user has said since the prompt.
    said: Mutex<Vec<String>>,
}

impl Sorter {
    pub fn new(prompt: &str, agent: &Agent) -> Result<Self> {
        Ok(Self {
            prompt: prompt.trim().to_owned(),
            side_requests: RegexSet::new(&agent.side_requests)?,
            script_requests: RegexSet::new(&agent.script_requests)?,
            said: Mutex::default(),
        })
    }

    /// From now on, a request whose last user message holds this is the script's.
    pub fn user_said(&self, text: &str) {
        lock(&self.said).extend(Some(text.trim().to_owned()).filter(|text| !text.is_empty()));
    }

    pub fn is_scripts(&self, request: &Request, continues_script: bool) -> bool {
        let of_role = |role: Role| {
            request.messages.iter().filter(move |message| message.role == role).map(|message| message.text.trim())
        };
        let any_matches = |patterns: &RegexSet| {
            !patterns.is_empty() && of_role(Role::System).chain(of_role(Role::User)).any(|text| patterns.is_match(text))
        };
        let is_bare_prompt = || of_role(Role::User).eq([self.prompt.as_str()]);
        let was_said = |last: &str| lock(&self.said).iter().any(|said| last.contains(said));
        let offers_tools = request.tools.iter().any(|tool| !tool.is_indirect);
        !any_matches(&self.side_requests)
            && (offers_tools
                || continues_script
                || is_bare_prompt()
                || of_role(Role::User).next_back().is_some_and(was_said)
                || any_matches(&self.script_requests))
    }
}
