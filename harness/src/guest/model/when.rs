//! Which requests open one of the scenario's conversations.

use anyhow::{Context, Result};
use regex::Regex;

use super::messages::texts;
use crate::contract::Conversation;
use crate::contract::template::Scope;
use crate::protocol::model::{Request, Role};

pub struct When {
    pub user: Vec<Regex>,
    pub system: Vec<Regex>,
    pub may_repeat: bool,
}

impl When {
    pub fn of(conversation: &Conversation, scope: &Scope) -> Result<Self> {
        let compile = |patterns: &[String]| {
            let one = |pattern: &String| Ok(Regex::new(&scope.render_filled(pattern)?)?);
            let all: Result<Vec<Regex>> = patterns.iter().map(one).collect();
            all.with_context(|| format!("`conversations.{}.when`", conversation.name))
        };
        Ok(Self {
            user: compile(&conversation.when_user)?,
            system: compile(&conversation.when_system)?,
            may_repeat: conversation.may_repeat,
        })
    }

    /// Zero if the request does not fit. It grows with each user message that does, so that a new one shows.
    pub(super) fn fit(&self, request: &Request) -> usize {
        let matching = |pattern: &Regex, role| texts(request, role).filter(|text| pattern.is_match(text)).count();
        let has_system = self.system.iter().all(|pattern| matching(pattern, Role::System) > 0);
        usize::from(has_system) * self.user.iter().map(|pattern| matching(pattern, Role::User)).min().unwrap_or(1)
    }
}
