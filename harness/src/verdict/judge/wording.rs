//! Words for the failures of a step. The terminal adds the content.

use crate::contract::{Matcher, Obstacle, Side};

/// For a match that did not hold. `output` names the text where no tool was called.
pub fn unmet(matcher: Matcher, side: Side, tool: Option<&str>, output: &str) -> String {
    let text = match (side, tool) {
        (Side::Server, Some(tool)) => format!("the result of {tool}"),
        (Side::Model, Some(tool)) => format!("what the agent told the model about {tool}"),
        _ => output.to_owned(),
    };
    let tool = tool.unwrap_or_default();
    match matcher {
        Matcher::Contains => format!("{text} lacks text that it must contain"),
        Matcher::Lacks => format!("{text} contains text that it must lack"),
        Matcher::Matches => format!("{text} does not match the regex"),
        Matcher::Capture => format!("{text} does not hold the value to capture"),
        Matcher::Done => "the step's action did not succeed".to_owned(),
        Matcher::Forwarded => format!("{text} holds nothing of that call's result"),
        Matcher::Refused => format!("the agent ran {tool} without the user's approval"),
        Matcher::System => "the system messages are not as expected".to_owned(),
        Matcher::History => "the conversation is not as expected".to_owned(),
        Matcher::Images => "the request holds another number of images".to_owned(),
        Matcher::Json if !tool.is_empty() => format!("a field in {text} is not as expected"),
        Matcher::Json => "a field of the request is not as expected".to_owned(),
        Matcher::Within => format!("{tool} was not answered in time"),
        Matcher::Progress => format!("{tool} got too few progress notifications"),
        Matcher::Writes => format!("{tool} changed a file that `writes` does not list"),
        Matcher::Status => format!("{tool} got another HTTP status"),
        Matcher::Headers => format!("a header in the response to {tool} is not as expected"),
        Matcher::Screen => "the screen did not become as expected".to_owned(),
    }
}

/// The message and the help for a call that the model could not make.
pub fn impossible_call(obstacle: Obstacle, tool: &str, is_for_server: bool) -> (String, &'static str) {
    match obstacle {
        Obstacle::NotOffered => (
            format!("the agent did not offer {tool} to the model"),
            "check the tool's name, the server's `tools` filter, and that the agent waits for its servers",
        ),
        Obstacle::NotListed if !is_for_server => (
            format!("the agent did not offer {tool}, so blocking it would prove nothing"),
            "check the tool's name; if the agent is right to leave it out, use `expect.tools`",
        ),
        Obstacle::NotListed => (
            format!("the server never listed {tool}, so blocking it would prove nothing"),
            "check the tool's name, and that the agent starts the server",
        ),
        Obstacle::NoName => (
            format!("proof could not tell what the agent would call {tool}"),
            "offer another tool of that server to form the name from, or give the rule as `agent.tool_name`",
        ),
        Obstacle::NotLoaded => (
            format!("the agent hides {tool} behind a search, and did not offer it after one"),
            "if it has a tool that loads or runs a hidden one, name that in `agent.deferred.load` or `.dispatch`",
        ),
        Obstacle::ParameterNotOffered => (
            format!("the agent offered {tool} without a parameter that its server lists and the call uses"),
            "no real model could know of that parameter; the agent should pass the tool's schema on",
        ),
        Obstacle::Forbidden => (
            format!("the request's `tool_choice` forbids a call to {tool}"),
            "a real model could not make this call; if the agent is right to forbid it, end the script with `say`",
        ),
    }
}
