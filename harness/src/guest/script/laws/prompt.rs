//! The law `prompt`: what the user asked reaches the model, and no more often than it was asked.

use super::Broken;
use crate::contract::Violation;
use crate::guest::script::words::Words;
use crate::protocol::model::{Request, Role};

/// `prompts` are all that the user has asked, as one may hold another.
pub fn violation(prompt: &str, prompts: &[String], request: &Request) -> Option<Broken> {
    let wanted = Words::of_unescaped(prompt);
    let times_in = |role: Role| -> usize {
        let said = request.messages.iter().filter(|message| message.role == role);
        said.map(|message| Words::of_unescaped(&message.text).count(&wanted)).sum()
    };
    // To repeat the task in the system prompt does not ask for it again.
    let times = times_in(Role::User).max(times_in(Role::System).min(1));
    let asked: usize = prompts.iter().map(|own| Words::of_unescaped(own).count(&wanted)).sum();
    let users: Vec<&str> = request.messages.iter().filter(|own| own.role == Role::User).map(|own| &*own.text).collect();
    let detail = || format!("the prompt is {prompt:?}, and the user messages are {users:?}");
    match times {
        _ if wanted.is_empty() => None,
        0 => Some((Violation::PromptMissing, detail())),
        _ => (times > asked).then(|| (Violation::PromptTwice, detail())),
    }
}
