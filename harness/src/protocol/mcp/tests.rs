//! Which breach each thing that a server says amounts to.

use std::cell::RefCell;

use serde_json::{Value, json};

use super::*;

/// Keeps the breaches. The tool `typed` has an output schema.
#[derive(Default)]
struct Breaches(RefCell<Vec<Breach>>);

impl Listener for Breaches {
    type Ticket = String;

    fn introduced(&self, _: &Value) {}
    fn refused(&self, _: Greeting, _: &Value) {}
    fn listed(&self, _: Catalogue, _: &[Value]) {}
    fn answered(&self, _: String, _: Option<ToolResult>) {}
    fn turned_away(&self, _: String, _: &str) {}
    fn became_task(&self, _: &str, _: String) {}
    fn progressed(&self, _: Option<&String>) {}
    fn cancelled(&self, _: &String) {}

    fn called(&self, call: ToolCall, _: &Value) -> String {
        call.name
    }

    fn take_task(&self, _: &str) -> Option<String> {
        None
    }

    fn output_schema(&self, tool: &String) -> Option<Value> {
        (tool == "typed").then(|| json!({ "type": "object", "required": ["n"] }))
    }

    fn breached(&self, breach: Breach) {
        self.0.borrow_mut().push(breach);
    }
}

/// The first breach in what a server says after one request, as `fatal: …` or `tolerated: …`.
fn judge(method: &str, tool: &str, said: &Value) -> String {
    judge_in(None, method, tool, said)
}

fn judge_in(revision: Option<&str>, method: &str, tool: &str, said: &Value) -> String {
    let parsed = |message: &Value| json::parse(message.to_string().as_bytes()).unwrap();
    let mut reader = ConnectionReader::new(Breaches::default());
    reader.revision = revision.map(str::to_owned);
    reader.read(Party::Client, &parsed(&json!({ "id": 1, "method": method, "params": { "name": tool } })));
    reader.read(Party::Server, &parsed(said));
    let word = |breach: &Breach| if breach.is_fatal { "fatal" } else { "tolerated" };
    let breaches = reader.listener.0.borrow();
    breaches.first().map_or("none: ".to_owned(), |breach| format!("{}: {}", word(breach), breach.problem))
}

fn assert_judged(judged: &str, kind: &str, words: &str) {
    assert!(judged.starts_with(kind) && judged.contains(words), "wanted {kind}: {words}, got {judged}");
}

#[test]
fn holds_each_message_to_json_rpc() {
    let good = json!({ "jsonrpc": "2.0", "id": 1, "result": {} });
    let error = json!({ "code": -1, "message": "no" });
    for (said, kind, words) in [
        (json!([good, { "jsonrpc": "2.0", "method": "notifications/message" }]), "none", ""),
        (json!({ "level": "warn", "error": "no cache" }), "fatal", "not JSON-RPC"),
        (json!([]), "fatal", "not JSON-RPC"),
        (json!({ "id": 1, "result": {} }), "fatal", r#""jsonrpc": "2.0""#),
        (json!({ "jsonrpc": "2.0", "id": 1, "result": null }), "fatal", "must be an object"),
        (json!({ "jsonrpc": "2.0", "id": 1, "result": {}, "error": error }), "fatal", "both"),
        (json!({ "jsonrpc": "2.0", "id": 1, "error": { "code": "E_NO", "message": "" } }), "fatal", "its code"),
        (json!([good, good]), "fatal", "second response"),
        (json!({ "jsonrpc": "2.0", "id": null, "result": {} }), "fatal", "notification"),
        (json!({ "jsonrpc": "2.0", "id": null, "error": error }), "tolerated", "notification"),
        (json!({ "jsonrpc": "2.0", "id": "1", "result": {} }), "tolerated", "no request had"),
        (json!({ "jsonrpc": "2.0", "id": 1, "result": {}, "error": null }), "tolerated", "null"),
    ] {
        assert_judged(&judge("ping", "", &said), kind, words);
    }
}

#[test]
fn holds_each_result_to_mcp() {
    let tool = json!({ "name": "a", "inputSchema": { "type": "object" } });
    for (method, name, result, kind, words) in [
        ("initialize", "", json!({ "protocolVersion": "2025-06-18", "capabilities": {} }), "tolerated", "serverInfo"),
        ("tools/list", "", json!({ "tools": [tool] }), "none", ""),
        ("tools/list", "", json!({ "tools": null }), "fatal", "no `tools`"),
        ("tools/list", "", json!({ "tools": [{ "name": "a" }] }), "fatal", "inputSchema"),
        ("tools/list", "", json!({ "tools": [tool, tool] }), "tolerated", "twice"),
        ("tools/list", "", json!({ "tools": [{ "name": "a", "inputSchema": {} }] }), "tolerated", "`type`"),
        ("tools/call", "a", json!({ "content": [{ "type": "blob" }] }), "fatal", "unknown `type`"),
        ("tools/call", "a", json!({ "content": [{ "type": "text", "text": 1 }] }), "fatal", "its fields"),
        ("tools/call", "a", json!({ "content": "words" }), "fatal", "no array"),
        ("tools/call", "a", json!({}), "tolerated", "without `content`"),
        ("tools/call", "typed", json!({ "content": [], "structuredContent": { "n": 1 } }), "none", ""),
        ("tools/call", "typed", json!({ "content": [], "isError": true }), "none", ""),
        ("tools/call", "typed", json!({ "content": [] }), "fatal", "no `structuredContent`"),
        ("tools/call", "typed", json!({ "content": [], "structuredContent": {} }), "fatal", "does not fit"),
    ] {
        assert_judged(&judge(method, name, &json!({ "jsonrpc": "2.0", "id": 1, "result": result })), kind, words);
    }
}

#[test]
fn holds_a_server_to_the_revision_that_it_speaks() {
    const OLD: Option<&str> = Some("2025-06-18");
    const NEW: Option<&str> = Some(STATELESS);
    let hello = |revision| json!({ "protocolVersion": revision, "capabilities": {}, "serverInfo": { "name": "", "version": "" } });
    let tool = |key: &str, value: Value| {
        let mut tool = json!({ "name": "a", "inputSchema": { "type": "object" } });
        tool[key] = value;
        json!({ "tools": [tool] })
    };
    let result = |key: &str, value: Value| json!({ "content": [], key: value });
    let image = |data| result("content", json!([{ "type": "image", "mimeType": "image/png", "data": data }]));
    let page = |ttl, scope| json!({ "resultType": "complete", "tools": [], "ttlMs": ttl, "cacheScope": scope });
    for (revision, method, result, kind, words) in [
        (None, "initialize", hello("2025-03-26"), "none", ""),
        (None, "initialize", hello("2030-01-01"), "fatal", "protocolVersion"),
        (None, "initialize", hello(STATELESS), "fatal", "protocolVersion"),
        (None, "server/discover", json!({ "supportedVersions": [STATELESS] }), "none", ""),
        (None, "server/discover", json!({ "supportedVersions": ["2030-01-01"] }), "fatal", "no known revision"),
        (NEW, "tools/list", page(json!(0), "public"), "none", ""),
        (NEW, "tools/list", page(Value::Null, "public"), "fatal", "ttlMs"),
        (NEW, "tools/list", page(json!(0), "all"), "fatal", "cacheScope"),
        (NEW, "tools/call", json!({ "content": [] }), "fatal", "resultType"),
        (NEW, "tools/call", json!({ "resultType": "complete", "content": [], "structuredContent": 1 }), "none", ""),
        (OLD, "tools/call", result("structuredContent", json!(1)), "fatal", "no object"),
        (OLD, "tools/list", tool("outputSchema", json!({ "type": "array" })), "fatal", "outputSchema"),
        (OLD, "tools/list", tool("outputSchema", json!(true)), "fatal", "outputSchema"),
        (OLD, "tools/list", tool("description", Value::Null), "tolerated", "`description` is null"),
        (OLD, "tools/list", tool("description", json!(5)), "fatal", "no string"),
        (
            OLD,
            "tools/list",
            tool("inputSchema", json!({ "type": "object", "required": null })),
            "tolerated",
            "required",
        ),
        (OLD, "tools/list", json!({ "tools": [], "nextCursor": null }), "tolerated", "nextCursor"),
        (OLD, "resources/list", json!({ "resources": [{ "name": "a" }] }), "fatal", "`uri`"),
        (OLD, "prompts/list", json!({ "prompts": [{ "name": "a" }] }), "none", ""),
        (OLD, "tools/call", result("isError", Value::Null), "fatal", "isError"),
        (OLD, "tools/call", result("isError", json!("true")), "tolerated", "isError"),
        (OLD, "tools/call", result("isError", json!("broken")), "fatal", "isError"),
        (OLD, "tools/call", image("AAAA\nAAA"), "none", ""),
        (OLD, "tools/call", image("data:image/png;base64,AAAA"), "tolerated", "base64"),
        (OLD, "tools/call", json!({ "taskId": "own" }), "tolerated", "without `content`"),
    ] {
        let said = json!({ "jsonrpc": "2.0", "id": 1, "result": result });
        assert_judged(&judge_in(revision, method, "a", &said), kind, words);
    }
    let batch = json!([{ "jsonrpc": "2.0", "id": 1, "result": {} }]);
    assert_judged(&judge_in(OLD, "ping", "", &batch), "fatal", "batch");
    assert_judged(&judge_in(Some("2025-03-26"), "ping", "", &batch), "tolerated", "batch");
}
