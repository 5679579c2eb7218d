//! Words for a match that did not hold. The terminal adds the content.

use crate::contract::{Matcher, Side};

/// `output` names the text where no tool was called.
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
