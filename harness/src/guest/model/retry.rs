//! Whether a request is the one before it again, and so is owed the same answer.

use super::figures::{steady_words, without_clocks};
use super::messages::{dialogue, texts};
use crate::protocol::model::{Message, Request, Role};

/// What the agent got for the request before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Got {
    /// An error, or nothing because it hung up.
    NoAnswer,
    Calls,
    Text,
}

/// `prompts` are what users are known to have said.
pub fn is_retry(now: &Request, before: &Request, got: Got, prompts: &[String]) -> bool {
    // An agent that has its answer has little reason to ask again, so then the two must be more alike.
    let is_same = |(now, before): (&Message, &Message)| match (got, now.role) {
        _ if now == before => true,
        (Got::NoAnswer, _) | (Got::Calls, Role::User) => differs_only_in_figures(now, before, prompts),
        (Got::Text, Role::User) => {
            differs_only_in_figures(now, before, prompts) && without_clocks(&now.text) == without_clocks(&before.text)
        }
        _ => false,
    };
    dialogue(now).count() == dialogue(before).count()
        && dialogue(now).zip(dialogue(before)).all(is_same)
        && (got == Got::NoAnswer || keeps_system(now, before))
}

/// A hint may have been added, but a request with other instructions wants another answer.
fn keeps_system(now: &Request, before: &Request) -> bool {
    let mut words = texts(now, Role::System).flat_map(steady_words);
    texts(before, Role::System).flat_map(steady_words).all(|old| words.any(|word| word == old))
}

/// A number must be whole: `order 1` is not in `order 12`.
fn holds_prompt(text: &str, prompt: &str) -> bool {
    let is_digit = |character: char| character.is_ascii_digit();
    text.match_indices(prompt).any(|(start, _)| {
        !(prompt.starts_with(is_digit) && text[..start].ends_with(is_digit)
            || prompt.ends_with(is_digit) && text[start + prompt.len()..].starts_with(is_digit))
    })
}

fn differs_only_in_figures(now: &Message, before: &Message, prompts: &[String]) -> bool {
    (now.role, &now.call_ids, &now.arguments) == (before.role, &before.call_ids, &before.arguments)
        && now.attachments == before.attachments
        && steady_words(&now.text).eq(steady_words(&before.text))
        && prompts.iter().all(|prompt| holds_prompt(&now.text, prompt) == holds_prompt(&before.text, prompt))
}

#[cfg(test)]
mod tests {
    use super::super::samples::request;
    use super::*;

    #[test]
    fn a_clock_may_differ_but_not_a_prompt_or_a_result() {
        let prompts = ["Greet user 1".to_owned()];
        for (before, now, got, wanted) in [
            ("s: Monday | u: Go", "s: Tuesday | u: Go", Got::NoAnswer, true),
            ("s: Run 7f3a-beef | u: Go", "s: Run 9c1d-0a42. Be brief. | u: Go", Got::Text, true),
            ("s: You plan | u: Go", "s: You write | u: Go", Got::Text, false),
            ("u: Go (09:59:59, try 9)", "u: Go (10:00:01, try 10)", Got::Text, true),
            ("u: Greet user 1", "u: Greet user 12", Got::NoAnswer, false),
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
