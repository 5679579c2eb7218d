//! The scripted server's quirks, each against correct clients, and the suites that it refuses.

use proof::contract::{Legality, QuirkRevisions, SERVER_QUIRKS, ServerQuirk};
use serde_json::{Map, Value, json};

use crate::support::*;

const TRANSPORTS: [&str; 2] = ["stdio", "http"];

/// Parallel calls, a whole result and an error, from a server with these quirks.
fn tour(agent: &Value, transport: &str, quirks: &[ServerQuirk]) -> Value {
    let typed = json!({ "outputSchema": { "type": "object", "required": ["jars"], "properties": { "jars": { "type": "integer" } } } });
    let server = json!({ "builtin": "scripted", "transport": transport, "quirks": quirks, "offers": { "read": {}, "count": typed } });
    let link = json!({ "type": "resource_link", "uri": "notes:///shelf", "name": "shelf" });
    let whole = json!({ "content": [{ "type": "text", "text": "Behind the door." }, link] });
    let error = json!({ "error": { "code": -32603, "message": "The disk is full." } });
    let steps = json!([
        { "parallel": [{ "tool": "notes.read" }, { "tool": "notes.count", "result": "Seven jars.", "expect": { "contains": "Seven jars." } }] },
        { "call": { "tool": "notes.read", "result": whole, "expect": { "contains": ["Behind the door.", "notes:///shelf"] } } },
        { "call": { "tool": "notes.read", "result": error, "expect": { "contains": "The disk is full." } } },
        { "say": "Done." },
    ]);
    json!({ "agent": agent, "servers": { "notes": server }, "steps": steps, "timeout": "60s" })
}

fn quirks_over(transport: &str) -> impl Iterator<Item = ServerQuirk> {
    SERVER_QUIRKS.iter().map(|row| row.quirk).filter(move |quirk| quirk.row().works_over(transport == "http"))
}

/// What shows in a transcript only if the quirk has had its effect. The others show in HTTP or in timing.
fn trace_of(quirk: ServerQuirk) -> Option<&'static str> {
    Some(match quirk {
        ServerQuirk::Ping => r#""method":"ping""#,
        ServerQuirk::OlderRevision => r#""protocolVersion":"2025-03-26""#,
        ServerQuirk::EmptyPage => r#""tools":[],"nextCursor""#,
        ServerQuirk::EmptyCursor => r#""cursor":"""#,
        ServerQuirk::InputRequired => r#""inputResponses""#,
        ServerQuirk::RequestState => r#""requestState""#,
        ServerQuirk::UnaskedTask => r#""status":"failed""#,
        ServerQuirk::ZeroTtl => r#""ttlMs":0"#,
        ServerQuirk::NullCursor => r#""nextCursor":null"#,
        ServerQuirk::NullRequired => r#""required":null"#,
        _ => return None,
    })
}

#[test]
fn the_direct_agent_copes_with_every_quirk() {
    let (mut scenarios, mut traces) = (Map::new(), Vec::new());
    for (transport, revision) in TRANSPORTS.into_iter().flat_map(|one| [(one, "2025-11-25"), (one, "2026-07-28")]) {
        let agent = json!({ "config": { "revision": revision } });
        for quirk in quirks_over(transport).filter(|quirk| *quirk != ServerQuirk::LoopingCursor) {
            let name = format!("{quirk}-{transport}-{revision}");
            traces.extend(trace_of(quirk).map(|trace| (name.clone(), trace)));
            scenarios.insert(name, tour(&agent, transport, &[quirk]));
        }
    }
    let suite = json!({ "agent": { "use": "direct" }, "time": "virtual", "budget": "5m", "scenarios": scenarios });
    let project = Project::new(&suite.to_string());
    project.proof(&format!("run {LOCAL} --transcript transcript")).passes().never_says("server.irregular");
    for (name, trace) in traces {
        assert!(project.read(&format!("transcript/{name}.jsonl")).contains(trace), "no {trace} in {name}");
    }
}

#[test]
fn the_direct_agent_refuses_pages_that_never_end() {
    let scenario = tour(&json!({}), "stdio", &[ServerQuirk::LoopingCursor]);
    let suite = json!({ "agent": { "use": "direct" }, "scenarios": { "it": scenario } });
    Project::new(&suite.to_string()).proof("run").exits(1).says("the pages of its tools never end");
}

/// The legal quirks, in as few servers as can have them all. The first has none.
fn packed(transport: &str) -> Vec<Vec<ServerQuirk>> {
    let mut servers: Vec<Vec<ServerQuirk>> = Vec::new();
    let (anywhere, bound): (Vec<_>, Vec<_>) = quirks_over(transport)
        .filter(|quirk| quirk.row().legality == Legality::Legal)
        .partition(|quirk| quirk.row().revisions == QuirkRevisions::Any);
    for quirk in bound {
        match servers.iter_mut().find(|others| others.iter().all(|other| other.goes_with(quirk))) {
            Some(others) => others.push(quirk),
            None => servers.push([&anywhere[..], &[quirk]].concat()),
        }
    }
    [vec![Vec::new()], servers].concat()
}

#[test]
fn the_installed_official_clients_cope_with_every_legal_quirk() {
    let mut scenarios = Map::new();
    for (program, file) in [("python", "mcp_sdk_agent.py"), ("node", "mcp_sdk_agent.js")] {
        let agent = json!({ "command": [program, format!("/suite/{file}")] });
        for transport in TRANSPORTS {
            for (number, quirks) in packed(transport).iter().enumerate() {
                let latest = quirks.iter().map(|quirk| *quirk.row().revisions.range().end()).min();
                let mut scenario = tour(&agent, transport, quirks);
                scenario["expect"] =
                    json!({ "stdout": { "contains": format!("agreed on {}", latest.unwrap_or("2026-07-28")) } });
                scenarios.insert(format!("{program}-{transport}-{number}"), scenario);
            }
        }
    }
    let image = json!({ "pip": ["mcp==2.4.1"], "npm": ["@modelcontextprotocol/client@2.6.0"] });
    Project::new(&json!({ "image": image, "budget": "10m", "scenarios": scenarios }).to_string()).proof("run").passes();
}

#[test]
fn the_quirks_of_http_show_on_the_wire() {
    let scenario = |quirk: ServerQuirk| {
        let server = json!({ "builtin": "scripted", "transport": "http", "quirks": [quirk], "offers": { "read": {} } });
        let agent = json!({ "command": ["python3", "/suite/http_quirk_probe.py", quirk] });
        let steps = json!([{ "call": { "tool": "notes.read" } }, { "say": "Done." }]);
        (quirk.to_string(), json!({ "agent": agent, "servers": { "notes": server }, "steps": steps }))
    };
    let scenarios: Map<_, _> =
        quirks_over("http").filter(|quirk| !quirk.row().works_over(false)).map(scenario).collect();
    Project::new(&json!({ "scenarios": scenarios }).to_string()).proof(&format!("run {LOCAL}")).passes();
}

#[test]
fn a_mistake_in_a_scripted_server_or_its_result_is_explained() {
    let project = Project::empty();
    for (server, call, words) in [
        ("builtin: consent", "tool: s.read, result: x", "`result` needs a tool of a server with `builtin: scripted`"),
        ("builtin: consent, offers: { read: {} }", "tool: s.read", "`offers` is only for"),
        ("builtin: consent, quirks: [ping]", "tool: s.read", "`quirks` is only for"),
        ("builtin: scripted, offers: { read: { name: a } }", "tool: s.read", "its key in `offers`"),
        ("builtin: scripted, offers: { read: { input_schema: {} } }", "tool: s.read", "inputSchema"),
        ("builtin: scripted, quirks: [post-only]", "tool: s.read", "`post-only` needs `transport: http`"),
        ("builtin: scripted, quirks: [ping, zero-ttl]", "tool: s.read", "both `ping` and `zero-ttl`"),
        ("", "tool: s.raed", "`offers` has no `raed`"),
        ("", "tool: s.read, result: 5", "put it in quotes"),
        ("", "tool: s.read, result: [a]", "go under `content`"),
        ("", "tool: s.read, result: { text: a }", "a whole result has"),
        ("", "tool: s.read, result: { error: { message: a } }", "whole number as its `code`"),
    ] {
        let server = if server.is_empty() { "builtin: scripted, offers: { read: {} }" } else { server };
        let scenarios = format!("{{ it: {{ steps: [{{ call: {{ {call} }} }}, {{ say: Done. }}] }} }}");
        project.write(
            "proof.yaml",
            format!("agent: {{ use: direct }}\nservers: {{ s: {{ {server} }} }}\nscenarios: {scenarios}"),
        );
        project.proof("check").exits(2).says(words);
    }
}

#[test]
fn the_list_has_the_table_of_quirks() {
    Project::empty().proof("list").exits(0).says("closed-stream").says("HTTP, MCP 2025-11-25");
}
