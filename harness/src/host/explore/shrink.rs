//! The scenarios that are one piece smaller than a given one, and just as legal.

use serde_json::{Map, Value};

use super::catalogue::{Catalogue, calls, items};
use super::pack::with_usual_tools;

/// What a call can do without.
const OPTIONAL_KEYS: [&str; 3] = ["text", "reasoning", "result"];

/// The largest cuts come first.
pub fn smaller(catalogue: &Catalogue, scenario: &Map<String, Value>) -> Vec<Map<String, Value>> {
    let whole = Value::from(scenario.clone());
    let cut = |(holder, member): (String, String)| {
        let mut smaller = whole.clone();
        match smaller.pointer_mut(&holder)? {
            Value::Array(items) => drop(items.remove(member.parse().ok()?)),
            Value::Object(members) => drop(members.shift_remove(&member)),
            _ => return None,
        }
        Some(with_usual_tools(catalogue, smaller.as_object()?.clone()))
    };
    removable(&whole).into_iter().filter_map(cut).collect()
}

/// Each as a JSON pointer to what holds it, and its key or index there.
fn removable(scenario: &Value) -> Vec<(String, String)> {
    let each_item = |pointer: String| {
        let length = scenario.pointer(&pointer).map_or(0, |list| items(list).len());
        (0..length).filter(move |_| length > 1).map(move |index| (pointer.clone(), index.to_string()))
    };
    let steps = items(&scenario["steps"]);
    // The last step ends the conversation.
    let mut found: Vec<_> = each_item("/steps".to_owned()).take(steps.len().saturating_sub(1)).collect();
    for (index, step) in steps.iter().enumerate() {
        found.extend(each_item(format!("/steps/{index}/parallel")));
        found.extend(step.get("quirks").map(|_| (format!("/steps/{index}"), "quirks".to_owned())));
        for (place, call) in calls(step).iter().enumerate() {
            let pointer = if step.get("call").is_some() {
                format!("/steps/{index}/call")
            } else {
                format!("/steps/{index}/parallel/{place}")
            };
            let keys = OPTIONAL_KEYS.iter().filter(|key| call.get(key).is_some() && call.get("expect").is_none());
            found.extend(keys.map(|key| (pointer.clone(), (*key).to_owned())));
            found.extend(each_item(format!("{pointer}/result/content")));
            found.extend(optional_arguments(scenario, call).map(|name| (format!("{pointer}/args"), name.clone())));
        }
    }
    found
}

/// Without one that the schema requires, a correct agent could refuse the call.
fn optional_arguments<'a>(scenario: &'a Value, call: &'a Value) -> impl Iterator<Item = &'a String> {
    let (server, tool) = call["tool"].as_str().and_then(|name| name.split_once('.')).unwrap_or_default();
    let schema = &scenario["servers"][server]["offers"][tool]["inputSchema"];
    let is_simple = ["$ref", "allOf", "anyOf", "oneOf"].iter().all(|keyword| schema.get(keyword).is_none());
    let names = call["args"].as_object().into_iter().flat_map(|arguments| arguments.keys());
    names.filter(move |name| is_simple && !items(&schema["required"]).iter().any(|required| required == *name))
}
