//! The key `conversations`. Doc comments here are what an editor shows.

use schemars::JsonSchema;
use serde::Deserialize;

use super::located::Located;
use super::participants::Participants;
use super::source::Mistake;
use super::step::{Action, Step};
use super::{step_lowering, values};
use crate::contract::{self, CommandLine, ConversationOutline, StepList};

/// A conversation beside the main one, such as a sub-agent's, a second user's or a request for a summary.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Conversation {
    /// The rule that recognises this conversation. A request that continues no conversation opens the first one whose
    /// `when` it fits.
    when: Located<When>,
    /// The script of this conversation. It can have any step but `restart`.
    steps: Located<Vec<Located<Step>>>,
    /// With `true`, the agent need not open this conversation. By default that fails as `step.not-reached`.
    #[serde(default)]
    optional: bool,
    /// With `true`, the agent may open this conversation again, and it then starts from its first step.
    #[serde(default)]
    repeat: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct When {
    /// Regexes that must each match one of the request's user messages.
    user: Vec<Located<String>>,
    /// Regexes that must each match one of the request's system messages.
    system: Vec<Located<String>>,
}

pub fn lower(
    name: &str,
    conversation: &Located<Conversation>,
    participants: &Participants,
) -> Result<(contract::Conversation, ConversationOutline), Mistake> {
    values::name(name, conversation)?;
    let Conversation { when, steps, optional, repeat } = &**conversation;
    when.require(!when.user.is_empty() || !when.system.is_empty(), "`when` needs a regex under `user` or `system`")?;
    for step in steps.iter() {
        step.require(!matches!(step.action, Action::Restart(_)), "`restart` is only for the scenario's own `steps`")?;
    }
    let (played, outlines) = step_lowering::lower_all(steps, participants, &CommandLine::default())?;
    steps.require(played.iter().any(|step| step.kind.needs_request()), "a conversation needs a step such as `say`")?;
    let planned = contract::Conversation {
        name: name.to_owned(),
        when_user: values::regexes(&when.user)?,
        when_system: values::regexes(&when.system)?,
        may_repeat: *repeat,
        script: StepList { steps: played, may_waive_last_answer: false },
    };
    let at = conversation.location().unwrap_or_default();
    Ok((planned, ConversationOutline { at, steps: outlines, optional: *optional }))
}
