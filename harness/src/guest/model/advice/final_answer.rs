//! An agent that wants its final answer as JSON or as a call, while its profile has no `final_answer`.

use serde_json::json;

use super::{first_member, is_named_with, takes_text};
use crate::contract::Hint;
use crate::guest::model::possible;
use crate::protocol::model::{self, Request, Tool};

/// The tool that ends a conversation in which the model must always call one.
pub fn final_tool(request: &Request) -> Option<&Tool> {
    let named = || {
        possible::callable_tools(request)
            .find(|tool| is_named_with(tool, "final answer result output response submit finish done"))
    };
    // Libraries add it after the user's tools, often under the name of a class.
    named().or_else(|| possible::callable_tools(request).last()).filter(|_| request.choice.must_call)
}

pub fn hint(request: &Request) -> Option<Hint> {
    let tool = final_tool(request);
    let schema = tool.map(|tool| &tool.schema).or(request.wanted_json.as_ref())?;
    let of_tool = tool.map(|tool| format!("tool: {}, ", json!(tool.name))).unwrap_or_default();
    let members = match first_member(schema, |_, own| takes_text(own)) {
        Some(name) => format!("argument: {}", json!(name)),
        None if schema.get("properties").is_some() => format!("args: {}", model::fitting(schema)),
        None => "argument: MEMBER".to_owned(),
    };
    let wanted = if tool.is_some() { "a call" } else { "JSON" };
    let cause = format!("the agent takes only {wanted} for its final answer. Say where a text goes in that");
    Some(Hint::new(cause, format!("final_answer: {{ {of_tool}{members} }}")))
}
