//! The rounds of `input_required` that come before a call's result. All of their state travels with the client.

use serde_json::{Value, json};

use super::Scripted;
use super::request::{Request, error};
use crate::contract::ServerQuirk;
use crate::protocol::mcp;

const ROUNDS_OF_INPUT: usize = 3;
const QUESTION: &str = "go-on";

/// The `result` or `error` that this request gets in place of the call's own, unless its rounds are over.
pub fn next_round(server: &Scripted, request: &Request) -> Option<Value> {
    let bare_rounds = usize::from(server.has(ServerQuirk::RequestState));
    let rounds = bare_rounds + if server.has(ServerQuirk::InputRequired) { ROUNDS_OF_INPUT } else { 0 };
    let has_form = |round: usize| round > bare_rounds && takes_forms(&request.client_capabilities()["elicitation"]);
    let state = &request.params()["requestState"];
    let echoed = state.as_str().and_then(|state| serde_json::from_str::<(usize, Value)>(state).ok());
    let round = match echoed {
        _ if rounds == 0 => return None,
        None if state.is_null() => 1,
        None => return Some(error(mcp::INVALID_PARAMS, "The `requestState` did not come back as it was given.")),
        Some((_, id)) if id == *request.id() => {
            return Some(error(mcp::INVALID_PARAMS, "The call came again under the same id, and needs a new one."));
        }
        Some((round, _)) if has_form(round) && request.params()["inputResponses"].get(QUESTION).is_none() => round,
        Some((round, _)) if round < rounds => round + 1,
        Some(_) => return None,
    };
    let mut result =
        json!({ "resultType": "input_required", "requestState": json!([round, request.id()]).to_string() });
    if has_form(round) {
        let form =
            json!({ "mode": "form", "message": "Go on?", "requestedSchema": { "type": "object", "properties": {} } });
        result["inputRequests"] = json!({ QUESTION: { "method": "elicitation/create", "params": form } });
    }
    Some(json!({ "result": result }))
}

/// An empty capability stands for forms alone.
fn takes_forms(elicitation: &Value) -> bool {
    elicitation.as_object().is_some_and(|modes| modes.is_empty() || modes.contains_key("form"))
}
