//! The tap and the direct agent, where a scenario in `cases/servers.yaml` cannot tell.

mod scripted;

use std::cell::Cell;

use proof::protocol::mcp::json::Parsed;
use proof::protocol::mcp::{Breach, Catalogue, ConnectionReader, Greeting, Listener, Party, ToolCall, ToolResult};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::properties::any_json;
use crate::support::*;

#[test]
fn a_snapshot_has_all_that_a_server_lists() {
    let project = Project::new(
        "snapshot: surface.txt
agent: { use: direct }
servers: { library: { command: [python3, /suite/library_server.py, stdio] } }
scenarios: { lists: { steps: [{ say: Done. }] } }",
    );
    project.proof(&format!("run {LOCAL} --accept")).exits(0);
    let snapshot = project.read("surface.txt");
    for words in ["instructions", "Looks a book up", "x-mcp-header", "library:///hours", "{isbn}", "recommend"] {
        assert!(snapshot.contains(words), "no {words} in:\n{snapshot}");
    }
}

/// Counts the calls that have no answer. It takes any JSON as every tool's output schema.
struct OpenCalls(Cell<i32>, Value);

impl Listener for OpenCalls {
    fn progressed(&self, _: Option<&Self::Ticket>) {}
    fn cancelled(&self, _: &Self::Ticket) {}
    type Ticket = ();

    fn introduced(&self, _: &Value) {}
    fn refused(&self, _: Greeting, _: &Value) {}
    fn listed(&self, _: Catalogue, _: &[Value]) {}
    fn turned_away(&self, (): (), _: &str) {}
    fn breached(&self, _: Breach) {}

    fn called(&self, _: ToolCall, _: &Value) {
        self.0.update(|open| open + 1);
    }

    fn answered(&self, (): (), _: Option<ToolResult>) {
        self.0.update(|open| open - 1);
    }

    fn became_task(&self, _: &str, (): ()) {
        self.0.update(|open| open - 1);
    }

    fn take_task(&self, _: &str) -> Option<()> {
        None
    }

    fn output_schema(&self, (): &()) -> Option<Value> {
        Some(self.1.clone())
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whatever_a_server_says_only_its_response_ends_a_call(results in prop::collection::vec(any_json(), 1..6), schema in any_json()) {
        let mut reader = ConnectionReader::new(OpenCalls(Cell::new(0), schema));
        let parsed = |value| Parsed { value, ..Parsed::default() };
        for result in results {
            reader.read(Party::Client, &parsed(serde_json::json!({ "id": "own", "method": "tools/call" })));
            reader.read(Party::Server, &parsed(result.clone()));
            prop_assert_eq!(reader.listener.0.get(), 1);
            for _ in 0..2 {
                reader.read(Party::Server, &parsed(serde_json::json!({ "id": "own", "result": result })));
                prop_assert_eq!(reader.listener.0.get(), 0);
            }
        }
    }
}
