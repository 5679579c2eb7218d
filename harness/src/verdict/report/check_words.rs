//! What each check demands, in a few words. It reads the id, so that older evidence gets words too.

use serde::de::DeserializeOwned;

use crate::contract::{Duty, FileRule, Law, Matcher};

/// The id itself, if this version does not know it.
pub fn of_check(id: &str) -> String {
    known(id).unwrap_or_else(|| id.to_owned())
}

fn parsed<T: DeserializeOwned>(word: &str) -> Option<T> {
    serde_json::from_value(word.into()).ok()
}

fn known(id: &str) -> Option<String> {
    let parts: Vec<&str> = id.split('.').collect();
    let words = match parts[..] {
        ["secret", ..] => return Some(format!("The secret {} gets only where it may", parts[1..].join("."))),
        ["step", ref rest @ ..] => return of_step("", rest),
        [conversation, "step", ref rest @ ..] => return of_step(&format!(" of {conversation}"), rest),
        [conversation, "script"] => {
            return Some(format!("The conversation {conversation} runs to its end, and no further"));
        }
        ["expect", "stdout", word] => return Some(format!("Its standard output {}", of_text(parsed(word)?)?)),
        ["expect", "stderr", word] => return Some(format!("Its standard error {}", of_text(parsed(word)?)?)),
        ["expect", "requests", entry] => return Some(format!("Hosts get what entry {entry} of `requests` says")),
        ["expect", "files", rule] => of_files(parsed(rule)?),
        ["faithful", law] => of_law(parsed(law)?),
        ["oauth", duty] => of_duty(parsed(duty)?),
        ["script"] => "The agent stays until the script's end, and asks for no more",
        ["calls"] => "No server gets a call that the model did not make",
        ["expect", "exit"] => "The agent ends as it should",
        ["expect", "tools"] => "The model is offered exactly these tools of the servers",
        ["expect", "own_tools"] => "The model is offered exactly these tools of the agent's own",
        ["expect", "tool_names"] => "The model is offered tools by these names",
        ["expect", "model_requests", "max"] => "The agent does not ask the model too often",
        ["expect", "model_requests", "after_retry_after"] => "The agent waits as long as it is told before a retry",
        ["expect", "duration"] => "The scenario takes as long as it should",
        ["expect", "prompt_on_disk"] => "The prompt is left in no file",
        ["expect", "oauth", "sign_ins"] => "The agent signs in as often as it should",
        ["expect", "oauth", "refreshes"] => "The agent refreshes its token as often as it should",
        ["model", "valid"] => "The real API would take every request",
        ["network"] => "Nothing tries or tells an outside host more than the suite allows",
        ["servers"] => "No server breaks down or breaks the protocol",
        ["services"] => "No service breaks down",
        ["processes"] => "No process outlives the agent",
        ["limits"] => "The scenario ends within its time and resources",
        ["sensors"] => "Each of proof's sensors is seen to work",
        _ => return None,
    };
    Some(words.to_owned())
}

fn of_step(whose: &str, parts: &[&str]) -> Option<String> {
    let (place, word) = match parts {
        [step, word] => (format!("Step {step}{whose}"), *word),
        [step, call, word] => (format!("Step {step}{whose}, call {call}"), *word),
        _ => return None,
    };
    let words = match word {
        "played" => "it is played".to_owned(),
        "offered" => "the model is offered the tool".to_owned(),
        "asked" => "the agent asks its user first".to_owned(),
        "received" => "the server gets the call".to_owned(),
        "blocked" => "the call does not run".to_owned(),
        "error" => "the call works or fails, as it should".to_owned(),
        _ => of_matcher(parsed(word)?),
    };
    Some(format!("{place}: {words}"))
}

fn of_text(matcher: Matcher) -> Option<&'static str> {
    match matcher {
        Matcher::Contains => Some("has the texts that it should"),
        Matcher::Lacks => Some("has no forbidden text"),
        Matcher::Matches => Some("matches its pattern"),
        _ => None,
    }
}

fn of_matcher(matcher: Matcher) -> String {
    let words = match matcher {
        Matcher::Contains | Matcher::Lacks | Matcher::Matches => {
            return format!("what is looked at {}", of_text(matcher).unwrap_or_default());
        }
        Matcher::Capture => "the result has the value that later steps need",
        Matcher::Done => "it is carried out",
        Matcher::Forwarded => "the result reaches the model",
        Matcher::Refused => "the refused tool has no effect",
        Matcher::System => "the system prompt is as it should be",
        Matcher::History => "the history is as it should be",
        Matcher::Images => "the images reach the model",
        Matcher::Json => "the JSON has the values that it should",
        Matcher::Screen => "the screen shows what it should",
        Matcher::Within => "the server answers in time",
        Matcher::Progress => "the server reports its progress",
        Matcher::Writes => "the server changes only the files that it may",
        Matcher::Status => "the response has the right status",
        Matcher::Headers => "the response has the right headers",
    };
    words.to_owned()
}

fn of_files(rule: FileRule) -> &'static str {
    match rule {
        FileRule::Only => "Only the files that may change have changed",
        FileRule::Present => "The files that must be left are there",
        FileRule::Absent => "No forbidden file is left",
        FileRule::Private => "Only their owner can read the private files",
    }
}

fn of_law(law: Law) -> &'static str {
    match law {
        Law::Prompt => "The prompt is in each request, once",
        Law::Schema => "Each tool is offered as its server lists it",
        Law::Arguments => "A call's arguments reach its server unchanged, once",
        Law::Result => "All of a result reaches the model with its own call",
        Law::Structure => "A structured result reaches the model",
        Law::History => "What the model said comes back to it, once",
        Law::Answer => "The final answer is printed",
        Law::Whole => "Nothing that was cut passes for whole",
        Law::Survives => "Nothing legal ends the run",
    }
}

fn of_duty(duty: Duty) -> &'static str {
    match duty {
        Duty::Discovery => "The client finds out where to sign in",
        Duty::Metadata => "The client starts no sign-in on faulty metadata",
        Duty::Request => "The client's requests to the issuer are well formed",
        Duty::Pkce => "The client uses PKCE",
        Duty::Resource => "The client names the server that a token is for",
        Duty::Answer => "The client redeems no code from a faulty answer",
        Duty::Token => "The client sends its token in a header, and never in a URL",
        Duty::Refresh => "The client uses each refresh token once",
        Duty::Scope => "The client keeps its scopes, and soon stops asking for more",
    }
}

#[cfg(test)]
mod tests {
    use super::of_check;

    #[test]
    fn an_id_is_put_into_words_or_left_as_it_is() {
        assert_eq!(of_check("helper.step.2.3.forwarded"), "Step 2 of helper, call 3: the result reaches the model");
        assert_eq!(of_check("secret.step.1"), "The secret step.1 gets only where it may");
        assert_eq!(of_check("expect.stderr.lacks"), "Its standard error has no forbidden text");
        assert_eq!(of_check("step.1.of-a-later-version"), "step.1.of-a-later-version");
    }
}
