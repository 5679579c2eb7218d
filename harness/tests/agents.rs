//! The other real agents, and the official SDKs of the three APIs.

use serde_json::{Map, json};

use crate::support::*;

#[test]
fn every_other_profile_passes_the_shared_script() {
    let project = Project::empty();
    for profile in ["direct", "codex", "openai-agents", "smolagents"] {
        project
            .proof(&format!("run consent --agent {profile}"))
            .passes()
            .says("6 of 6 scenarios passed")
            .says("0 network attempts");
    }
}

#[test]
fn the_official_sdks_accept_every_answer_and_fault() {
    let note = |text: &str| json!({ "tool": "note", "args": { "text": text }, "expect": { "contains": format!("got {text}") } });
    let mut scenarios = Map::new();
    for (api, overloaded) in [("chat", "server_error"), ("responses", "server_error"), ("messages", "overloaded_error")]
    {
        let mut add = |name: &str, mode: &str, retries: u8, steps, exit: u8, printed: &str| {
            let agent =
                json!({ "command": ["python", "/suite/sdk_agent.py", api, mode], "env": { "RETRIES": retries } });
            let scenario =
                json!({ "agent": agent, "steps": steps, "expect": { "exit": exit, "stdout": { "matches": printed } } });
            scenarios.insert(format!("{api}-{mode}-{name}"), scenario);
        };
        for mode in ["json", "stream"] {
            let limited = json!({ "fault": { "status": 429, "times": 1, "retry_after": "50ms" } });
            add(
                "loop",
                mode,
                1,
                json!([limited, { "parallel": [note("größe 😀"), note("two")] }, { "call": note("three") }, { "say": "Fertig ✓" }]),
                0,
                "^Fertig ✓\n$",
            );
        }
        add("529", "json", 0, json!([{ "fault": { "status": 529 } }]), 1, overloaded);
        add("cut", "stream", 0, json!([{ "fault": { "stream": "cut" } }]), 1, "^(RemoteProtocol|APIConnection)Error");
        add("stall", "stream", 0, json!([{ "fault": { "stream": "stall" } }]), 1, "Timeout");
        add("malformed", "stream", 0, json!([{ "fault": { "stream": "malformed" } }]), 1, "^JSONDecodeError");
    }
    let suite =
        json!({ "image": { "pip": ["openai==3.76.1", "anthropic==2.25.0"] }, "budget": "5m", "scenarios": scenarios });
    let project = Project::new(&suite.to_string());
    project.proof("run").passes();
}
