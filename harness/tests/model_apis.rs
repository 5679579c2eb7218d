//! The model APIs: what each refuses, how it answers, and that its official clients read that.

mod clients;
mod memory;
mod rules;
mod streams;

use std::time::SystemTime;

use proof::contract::{Finish, ModelQuirk, ProviderPlan, Strictness};
use proof::protocol::model::{Answer, Block, Delivery, ModelService, Received, Reply, Tool, ToolCall, api_at};
use serde_json::{Value, json};

const CHAT: &str = "/v1/chat/completions";
const RESPONSES: &str = "/v1/responses";
const MESSAGES: &str = "/v1/messages";
const GEMINI: &str = "/v1beta/models/m:generateContent?alt=sse";
const OLLAMA: &str = "/api/chat";
/// In the order of `ApiKind::ALL`.
const PATHS: [&str; 5] = [CHAT, RESPONSES, MESSAGES, GEMINI, OLLAMA];

/// The provider, without a sandbox or a socket.
struct Model(ModelService);

impl Model {
    fn new() -> Self {
        Self::with(None, &[])
    }

    fn with(context_window: Option<u64>, quirks: &[ModelQuirk]) -> Self {
        let plan = ProviderPlan { strictness: Strictness::Requests, context_window, quirks: quirks.to_vec() };
        Self(ModelService::new(&plan))
    }

    fn receive(&mut self, target: &str, body: &Value) -> Received {
        let api = api_at(target.split('?').next().unwrap()).unwrap();
        self.0.receive(api, target, body.clone(), body.to_string().len())
    }

    fn respond(&mut self, received: &mut Received, streams: bool, reply: &Reply) -> Delivery {
        received.request.form.stream = streams;
        self.0.respond(received, reply, &[], SystemTime::UNIX_EPOCH)
    }

    /// The unstreamed answer.
    fn ask(&mut self, target: &str, body: &Value, blocks: Vec<Block>) -> Value {
        let answer = Answer { blocks, finish: Finish::Stop };
        let mut received = self.receive(target, body);
        serde_json::from_slice(&self.respond(&mut received, false, &Reply::Answer(answer)).body).unwrap()
    }

    /// The rules for which it refuses a request.
    fn refusals(&mut self, target: &str, body: &Value) -> String {
        let breaches = self.receive(target, body).breaches;
        breaches.iter().filter(|breach| breach.is_always_refused).map(|breach| breach.rule).collect()
    }
}

fn call(name: &str, arguments: &str) -> Block {
    Block::Call(ToolCall::new(Tool { name: name.to_owned(), ..Tool::default() }, arguments.to_owned()))
}

/// A sound request, in which the model has called `find` and got its result.
fn sound(path: &str) -> Value {
    let schema = json!({ "type": "object", "properties": { "by": { "type": "string" } } });
    let (ask, function) = (json!({ "role": "user", "content": "go" }), json!({ "name": "find", "parameters": schema }));
    let tools = json!([{ "type": "function", "function": function }]);
    let chat = |arguments: Value| {
        let call = json!({ "role": "assistant", "tool_calls": [{ "id": "c", "function": { "name": "find", "arguments": arguments } }] });
        json!({ "tools": tools, "messages": [ask, call, { "role": "tool", "tool_call_id": "c", "content": "found" }] })
    };
    let mut body = match path {
        CHAT => chat(json!("{}")),
        OLLAMA => chat(json!({})),
        RESPONSES => json!({
            "tools": [{ "type": "function", "name": "find", "parameters": schema }],
            "input": [ask, { "type": "function_call", "call_id": "c", "arguments": "{}" }, { "type": "function_call_output", "call_id": "c", "output": "found" }],
        }),
        MESSAGES => json!({
            "tools": [{ "name": "find", "input_schema": schema }, { "name": "other", "input_schema": schema }],
            "messages": [
                ask,
                { "role": "assistant", "content": [{ "type": "text", "text": "Well." }, { "type": "tool_use", "id": "c", "input": {} }] },
                { "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "c", "content": "found" }] },
            ],
        }),
        _ => json!({
            "tools": [{ "function_declarations": [function, { "name": "other" }] }],
            "contents": [
                { "role": "user", "parts": [{ "text": "go" }] },
                { "role": "model", "parts": [{ "functionCall": { "id": "c", "name": "find", "args": {} }, "thoughtSignature": "AA==" }] },
                { "role": "user", "parts": [{ "functionResponse": { "id": "c", "name": "find", "response": { "output": "found" } } }] },
            ],
        }),
    };
    body["model"] = "m".into();
    body["max_tokens"] = 9.into();
    body
}
