//! What `proof init --server` makes of the tools that a server lists.

use serde_json::Value;

use crate::contract::template::literal;
use crate::contract::{Owner, SurfaceKind};
use crate::host::runner::Content;
use crate::host::vet::arguments::example;
use crate::protocol::mcp::validity::Validator;
use crate::verdict::report::inline;

/// A step for each tool, commented out.
pub fn example_calls(content: &Content) -> String {
    let mut calls = String::new();
    for (key, forms) in &content.surface {
        if let (Owner::Server(server), SurfaceKind::Tool, Some(tool)) = (&key.owner, key.kind, &key.name) {
            let tool = Value::from(literal(&format!("{server}.{tool}")));
            let schema = &forms[0]["inputSchema"];
            let arguments = example(schema);
            let misfit = Validator::new(schema).and_then(|validator| validator.misfit(&arguments));
            let warning = if misfit.is_some() { " # these arguments do not fit the tool's schema yet" } else { "" };
            calls += &inline(&format!("      # - call: {{ tool: {tool}, args: {arguments} }}{warning}"));
            calls.push('\n');
        }
    }
    calls
}
