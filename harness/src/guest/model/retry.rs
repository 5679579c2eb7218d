//! Whether a request is the one before it again, and so is owed the same answer.

use crate::protocol::model::{Message, Request, Role};

/// What the agent got for the request before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Got {
    /// An error, or nothing because it hung up.
    NoAnswer,
    Calls,
    Text,
}

/// A text's words, without those that have a digit: a clock, a counter or an id may differ between tries.
pub fn steady_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|character: char| !character.is_alphanumeric());
    words.filter(|word| !word.is_empty() && !word.contains(|character: char| character.is_ascii_digit()))
}

/// `prompts` are what users are known to have said. System messages are left out, as they can hold anything.
pub fn is_retry(now: &Request, before: &Request, got: Got, prompts: &[String]) -> bool {
    let is_same = |(now, before): (&Message, &Message)| {
        // An agent that has its answer has little reason to ask again, so there less may differ.
        let may_hold_clock = got == Got::NoAnswer || got == Got::Calls && now.role == Role::User;
        now == before || may_hold_clock && differs_only_in_figures(now, before, prompts)
    };
    dialogue(now).count() == dialogue(before).count() && dialogue(now).zip(dialogue(before)).all(is_same)
}

fn dialogue(request: &Request) -> impl Iterator<Item = &Message> {
    request.messages.iter().filter(|message| message.role != Role::System)
}

fn differs_only_in_figures(now: &Message, before: &Message, prompts: &[String]) -> bool {
    (now.role, &now.call_ids, &now.arguments) == (before.role, &before.call_ids, &before.arguments)
        && steady_words(&now.text).eq(steady_words(&before.text))
        && prompts.iter().all(|prompt| now.text.contains(prompt) == before.text.contains(prompt))
}

#[cfg(test)]
mod tests {
    use super::super::samples::request;
    use super::*;

    #[test]
    fn a_clock_may_differ_but_not_a_prompt_or_a_result() {
        let prompts = ["Greet user 1".to_owned()];
        for (before, now, got, wanted) in [
            ("s: Monday | u: Go", "s: Tuesday | u: Go", Got::Text, true),
            ("u: Go (09:59:59, try 9)", "u: Go (10:00:01, try 10)", Got::Calls, true),
            ("u: I am Ann", "u: I am Bob", Got::NoAnswer, false),
            ("u: Greet user 1", "u: Greet user 2", Got::Calls, false),
            ("u: Sum up part 1", "u: Sum up part 2", Got::Text, false),
            ("u: Go | a: | t: Page 1", "u: Go | a: | t: Page 2", Got::Calls, false),
            ("u: Go | a: | t: Done at 9", "u: Go | a: | t: Done at 10", Got::NoAnswer, true),
            ("u: Go | a x: | t x: OK", "u: Go | a y: | t y: OK", Got::NoAnswer, false),
            ("u: Go", "u: Go | a x: | t x: OK", Got::Calls, false),
        ] {
            assert_eq!(is_retry(&request(now), &request(before), got, &prompts), wanted, "{before}, then {now}");
        }
    }
}
