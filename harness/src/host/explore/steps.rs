//! Reads the steps of a scenario, as a suite spells them.

use serde_json::Value;

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The calls of a step, as the suite spells them.
pub fn calls(step: &Value) -> &[Value] {
    step.get("call").map_or(items(&step["parallel"]), std::slice::from_ref)
}

/// How many requests a step answers, at most.
pub fn turns(step: &Value) -> usize {
    let times = |count: &Value| count.as_u64().unwrap_or(1) as usize;
    match (step.get("fault"), step.get("say")) {
        (Some(fault), _) => times(&fault["times"]),
        (_, Some(_)) => 1,
        _ => calls(step).iter().map(|call| times(&call["repeat"])).sum(),
    }
}
