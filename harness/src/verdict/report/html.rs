//! A run as one self-contained page, with no script in it.

use anyhow::Result;
use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Value, json};

use super::{comparison, identity, printable, seconds, summary, timeline};
use crate::contract::{Change, Comparison};
use crate::verdict::evidence::bundle::Bundle;

pub fn render(bundle: &Bundle, baseline: Option<&Comparison>) -> Result<String> {
    let result = &bundle.result;
    let mut scenarios = Vec::new();
    for scenario in &result.scenarios {
        let timeline = timeline::of(scenario, bundle.events(&scenario.name)?)?;
        let attempts: Vec<Value> = scenario
            .network
            .attempts
            .iter()
            .map(|attempt| json!({ "target": attempt.to_string(), "of": attempt }))
            .collect();
        scenarios.push(json!({ "of": scenario, "time": seconds(scenario.duration_ms), "timeline": timeline, "attempts": attempts }));
    }
    let change = |change: &Change| json!({ "of": change, "what": change.description(), "scenarios": comparison::scenarios(change) });
    let baseline = baseline.map(|baseline| {
        json!({ "conclusion": comparison::conclusion(baseline), "caveats": baseline.caveats, "changes": Value::from_iter(baseline.changes.iter().map(change)) })
    });
    let mut page = json!({
        "status": result.status, "suite": result.suite.name, "summary": summary(result), "failures": result.failures,
        "identity": identity(result), "scenarios": scenarios, "baseline": baseline,
    });
    make_printable(&mut page);
    // The name's ending turns escaping on.
    Ok(Environment::new().render_named_str("page.html", include_str!("page.html"), Serde(page))?)
}

fn make_printable(value: &mut Value) {
    match value {
        Value::String(text) => *text = printable(text),
        Value::Array(items) => items.iter_mut().for_each(make_printable),
        Value::Object(map) => map.values_mut().for_each(make_printable),
        _ => {}
    }
}
