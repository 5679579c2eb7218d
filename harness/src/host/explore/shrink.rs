//! The scenarios that are one piece smaller than a given one, and just as legal.

use serde_json::{Map, Value};

use super::catalogue::Catalogue;
use super::pack::with_usual_tools;
use super::steps::{calls, items};

/// What makes a call more than a plain one.
const ODDITIES: [&str; 3] = ["text", "reasoning", "result"];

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

/// Each as a JSON pointer to what holds it, and its key or index there. What would leave no more than the plain entry
/// is not among them: that has passed, and each try costs a start of the agent.
fn removable(scenario: &Value) -> Vec<(String, String)> {
    let each_item = |pointer: String| {
        let length = scenario.pointer(&pointer).map_or(0, |list| items(list).len());
        (0..length).filter(move |_| length > 1).map(move |index| (pointer.clone(), index.to_string()))
    };
    let steps = items(&scenario["steps"]);
    let is_fault = |index: usize| steps[index].get("fault").is_some();
    let faults = (0..steps.len()).filter(|index| is_fault(*index)).count();
    // The last step ends the conversation, a `say` ends the run before a restart, and a fault is about the step after it.
    let is_spare =
        |index: &usize| steps.len() > 2 + faults && !is_fault(*index) && !index.checked_sub(1).is_some_and(is_fault);
    let spare_steps =
        (0..steps.len().saturating_sub(1)).filter(is_spare).filter(|index| steps[*index].get("say").is_none());
    let mut found: Vec<_> = spare_steps.map(|index| ("/steps".to_owned(), index.to_string())).collect();
    for (index, step) in steps.iter().enumerate() {
        found.extend(each_item(format!("/steps/{index}/parallel")));
        let is_odd_anyway = faults > 0 || step.get("quirks").is_some() || calls(step).len() > 1;
        for (place, call) in calls(step).iter().enumerate() {
            let pointer = match step.get("call") {
                Some(_) => format!("/steps/{index}/call"),
                None => format!("/steps/{index}/parallel/{place}"),
            };
            let oddities: Vec<&str> = ODDITIES.into_iter().filter(|key| call.get(key).is_some()).collect();
            if (is_odd_anyway || oddities.len() > 1) && call.get("expect").is_none() {
                found.extend(oddities.iter().map(|key| (pointer.clone(), (*key).to_owned())));
            }
            found.extend(each_item(format!("{pointer}/result/content")));
            // Elsewhere the arguments only give a cut its place, or tell two calls apart.
            if !is_odd_anyway && oddities.is_empty() && call["args"].as_object().is_some_and(|all| all.len() > 1) {
                found.extend(optional_arguments(scenario, call).map(|name| (format!("{pointer}/args"), name.clone())));
            }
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
