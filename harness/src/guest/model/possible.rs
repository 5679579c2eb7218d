//! Every answer passes one test: could a real model give it to this request?

use serde_json::{Value, json};

use super::parameters::is_required;
use crate::contract::{FinalAnswer, Finish, Said};
use crate::protocol::model::{self, Answer, Request, Tool, ToolCall, ToolKind};

pub const PLAIN_TEXT: &str = "OK.";

pub fn is_callable(request: &Request, name: &str) -> bool {
    request.choice.callable.as_ref().is_none_or(|names| names.iter().any(|own| own == name))
}

pub fn callable_tools(request: &Request) -> impl Iterator<Item = &Tool> {
    request.tools.iter().filter(|tool| tool.kind != ToolKind::Hosted && is_callable(request, &tool.name))
}

/// A hosted tool is the provider's to call, after which the model is free to give a text.
fn must_call(request: &Request) -> bool {
    let may_use_hosted =
        request.tools.iter().any(|tool| tool.kind == ToolKind::Hosted && is_callable(request, &tool.name));
    request.choice.must_call && !may_use_hosted && callable_tools(request).next().is_some()
}

/// The one tool that the model has to call, if the request leaves it no other.
pub fn forced_tool(request: &Request) -> Option<&Tool> {
    callable_tools(request).next().filter(|_| must_call(request) && callable_tools(request).count() == 1)
}

fn call(tool: &Tool, arguments: &Value) -> Answer {
    Answer::of_calls(vec![ToolCall::new(tool.clone(), arguments.to_string())])
}

/// A text as the object that the agent wants, if its profile says how.
fn as_object(text: &str, FinalAnswer { argument, args, .. }: &FinalAnswer, schema: &Value) -> Option<Value> {
    let mut members = model::least_arguments(schema);
    members.extend(args.0.clone());
    members.extend(argument.iter().map(|name| (name.clone(), text.into())));
    (argument.is_some() || !args.0.is_empty()).then(|| members.into())
}

/// A final answer in the profile's `form`. Nothing, if that is a text where only a call is possible.
pub fn final_answer(request: &Request, said: &Said, finish: Finish, form: Option<&FinalAnswer>) -> Option<Answer> {
    let final_tool = form.and_then(|form| callable_tools(request).find(|tool| form.is_through(&tool.name)));
    let argument = form.and_then(|form| form.argument.as_ref()).filter(|_| final_tool.is_some());
    let (text, by_call) = match said {
        Said::Text(text) => match (form.filter(|_| finish == Finish::Stop), final_tool) {
            (Some(form @ FinalAnswer { tool: None, .. }), _) => {
                let object = as_object(text, form, request.wanted_json.as_ref().unwrap_or(&Value::Null));
                (object.map_or_else(|| text.clone(), |object| object.to_string()), None)
            }
            (Some(form), Some(tool)) => {
                (text.clone(), as_object(text, form, &tool.schema).map(|object| call(tool, &object)))
            }
            _ => (text.clone(), None),
        },
        Said::Json(value) => {
            // A call's arguments are an object, so any other value needs a name.
            let named = argument.filter(|_| !value.is_object()).map(|name| json!({ name: value }));
            let tool = forced_tool(request).or(final_tool);
            (value.to_string(), tool.map(|tool| call(tool, named.as_ref().unwrap_or(value))))
        }
    };
    // A limit, a filter or a refusal can end any answer before its call.
    if finish != Finish::Stop {
        return Some(Answer::of_text(&text, finish));
    }
    by_call.or_else(|| (!must_call(request)).then(|| Answer::of_text(&text, finish)))
}

/// The answer to a request that the script has nothing to say to, unless that forces a call.
pub fn plain_answer(request: &Request, form: Option<&FinalAnswer>) -> Option<Answer> {
    // A form without a tool is JSON, which the agent wants only for its real final answer.
    let form = form.filter(|form| form.tool.is_some());
    let text = request.wanted_json.as_ref().map_or(PLAIN_TEXT.to_owned(), |schema| model::fitting(schema).to_string());
    final_answer(request, &Said::Text(text), Finish::Stop, form)
}

/// The tool that a model with nothing to say would call: the one for a final answer, or the one that asks the least.
pub fn least_tool<'a>(request: &'a Request, form: Option<&FinalAnswer>) -> Option<&'a Tool> {
    let required = |tool: &Tool| tool.schema["required"].as_array().map_or(0, Vec::len);
    callable_tools(request).min_by_key(|tool| (form.is_none_or(|form| !form.is_through(&tool.name)), required(tool)))
}

/// Its booleans are false, also the optional ones, so that no agent can take it for an approval.
pub fn least_call(tool: &Tool) -> Answer {
    let mut arguments = model::fitting(&tool.schema);
    if let Some(arguments) = arguments.as_object_mut().filter(|_| tool.schema.get("properties").is_some()) {
        arguments.retain(|name, value| is_required(&tool.schema, name) || value.is_boolean());
    }
    call(tool, &arguments)
}

/// An argument that the server's schema has and the offered one lacks, so that no model could know of it.
pub fn unoffered_parameter<'a>(arguments: &'a Value, listed: &Value, offered: &Value) -> Option<&'a String> {
    arguments
        .as_object()?
        .keys()
        .find(|name| model::has_parameter(listed, name) && !model::has_parameter(offered, name))
}

#[cfg(test)]
mod tests {
    use super::super::samples::request;
    use super::*;

    fn shown(answer: Option<Answer>) -> String {
        let Some(answer) = answer else { return "impossible".to_owned() };
        answer.calls().map(|call| format!("{}{}", call.tool.name, call.arguments)).chain([answer.text()]).collect()
    }

    #[test]
    fn a_final_answer_takes_the_form_that_the_request_allows() {
        let (text, json) = (Said::Text("Hi".to_owned()), Said::Json(json!({ "n": 1 })));
        for (tools, callable, must_call, argument, said, wanted) in [
            ("read", None, false, Some("text"), &text, "Hi"),
            ("read | end", None, false, Some("text"), &text, r#"end{"text":"Hi"}"#),
            ("read | end", None, false, None, &text, "Hi"),
            ("read | end", Some(""), false, Some("text"), &text, "Hi"),
            ("read | end", None, true, None, &text, "impossible"),
            ("read", None, false, None, &json, r#"{"n":1}"#),
            ("read | end", None, false, None, &json, r#"end{"n":1}"#),
            ("read | end", Some("read"), true, None, &json, r#"read{"n":1}"#),
            ("read | write", None, true, None, &json, "impossible"),
            ("end", None, false, Some("text"), &Said::Json(json!(7)), r#"end{"text":7}"#),
        ] {
            let mut request = request(tools);
            request.choice.callable = callable.map(|name: &str| vec![name.to_owned()]);
            request.choice.must_call = must_call;
            let form = FinalAnswer {
                tool: Some("end".to_owned()),
                argument: argument.map(str::to_owned),
                args: Default::default(),
            };
            assert_eq!(shown(final_answer(&request, said, Finish::Stop, Some(&form))), wanted, "{tools} {said:?}");
        }
    }

    #[test]
    fn the_least_call_approves_nothing() {
        let properties =
            json!({ "why": { "type": "string" }, "safe": { "type": "boolean" }, "note": { "type": "string" } });
        let schema = json!({ "type": "object", "properties": properties, "required": ["why"] });
        let answer = least_call(&Tool { name: "verdict".to_owned(), schema, ..Tool::default() });
        assert_eq!(shown(Some(answer)), r#"verdict{"why":"OK","safe":false}"#);
    }

    #[test]
    fn a_parameter_counts_wherever_a_schema_keeps_it() {
        let plain = json!({ "properties": { "a": {} } });
        let by_reference = json!({ "anyOf": [{ "$ref": "#/$defs/A" }, { "$ref": "#" }], "$defs": { "A": plain } });
        let arguments = json!({ "extra": 1, "a": 1 });
        assert_eq!(unoffered_parameter(&arguments, &plain, &by_reference), None);
        assert_eq!(unoffered_parameter(&arguments, &by_reference, &json!({})).unwrap(), "a");
    }
}
