//! The scripted server's list of tools, page by page.

use std::sync::atomic::Ordering;

use serde_json::{Value, json};

use super::Scripted;
use super::request::error;
use crate::contract::ServerQuirk;
use crate::protocol::mcp;

const LOOPING_CURSOR: &str = "the-last-page";
/// Above the bound of any client that has one.
const MAX_LOOPS: usize = 1100;

/// Gives the `result` or the `error` for `tools/list`.
pub fn page(server: &Scripted, cursor: &Value) -> Value {
    let mut pages: Vec<(Value, &[Value])> = vec![(Value::Null, &server.tools)];
    if server.has(ServerQuirk::EmptyCursor) {
        let (first, last) = server.tools.split_at(server.tools.len() / 2);
        pages = vec![(Value::Null, first), ("".into(), last)];
    }
    if server.has(ServerQuirk::EmptyPage) {
        pages[0].0 = "after-the-empty-page".into();
        pages.insert(0, (Value::Null, &[]));
    }
    if server.has(ServerQuirk::LoopingCursor) {
        pages.extend([(LOOPING_CURSOR.into(), &[][..]), (LOOPING_CURSOR.into(), &[])]);
        if cursor == LOOPING_CURSOR && server.loops.fetch_add(1, Ordering::Relaxed) == MAX_LOOPS {
            server.recorder.limit("the requests for one page of a server's tools", MAX_LOOPS);
        }
    }
    let Some(index) = pages.iter().position(|(own, _)| own == cursor) else {
        return error(mcp::INVALID_PARAMS, "There is no such cursor.");
    };
    let mut result = json!({ "tools": pages[index].1.iter().map(|tool| listed(server, tool)).collect::<Value>() });
    match pages.get(index + 1) {
        Some((next, _)) => result["nextCursor"] = next.clone(),
        None if server.has(ServerQuirk::NullCursor) => result["nextCursor"] = Value::Null,
        None => {}
    }
    json!({ "result": result })
}

fn listed(server: &Scripted, tool: &Value) -> Value {
    let mut tool = tool.clone();
    if let Some(Value::Object(schema)) = tool.get_mut("inputSchema")
        && server.has(ServerQuirk::NullRequired)
        && schema.get("required").is_none_or(|required| *required == json!([]))
    {
        schema.insert("required".into(), Value::Null);
    }
    tool
}
