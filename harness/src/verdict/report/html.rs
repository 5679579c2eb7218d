//! Runs as one self-contained page, with no script in it.

use anyhow::Result;
use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Value, json};

use super::matrix::Matrix;
use super::{comparison, duration, identity, printable, scenario_list, size, summary, tally, timeline};
use crate::contract::{Change, Comparison, ScenarioResult};
use crate::verdict::evidence::bundle::Bundle;
use crate::verdict::fold::fold_files;

/// Several runs get a table above them. A comparison is for a run on its own.
pub fn render(runs: &[Bundle], baseline: Option<&Comparison>) -> Result<String> {
    let mut page = json!({
        "runs": runs.iter().map(run).collect::<Result<Vec<_>>>()?,
        "matrix": (runs.len() > 1).then(|| Matrix::new(runs)),
        "baseline": baseline.map(changes),
    });
    make_printable(&mut page);
    let mut templates = Environment::new();
    templates.add_filter("size", size);
    // The names' ending turns escaping on.
    templates.add_template("scenario.html", include_str!("scenario.html"))?;
    Ok(templates.render_named_str("page.html", include_str!("page.html"), Serde(page))?)
}

fn run(bundle: &Bundle) -> Result<Value> {
    let result = &bundle.result;
    let scenarios: Vec<Value> = result.scenarios.iter().map(|own| scenario(bundle, own)).collect::<Result<_>>()?;
    Ok(json!({
        "status": result.status,
        "suite": result.suite.name,
        "summary": summary(result),
        "failures": result.failures,
        "identity": identity(result),
        "scenarios": scenarios,
        "not_applicable": result.not_applicable,
    }))
}

fn scenario(bundle: &Bundle, scenario: &ScenarioResult) -> Result<Value> {
    let mut scenario = scenario.clone();
    if bundle.result.format == 1 {
        fold_files(&mut scenario);
    }
    let attempts = scenario.network.attempts.iter();
    let attempts: Vec<Value> =
        attempts.map(|attempt| json!({ "target": attempt.to_string(), "of": attempt })).collect();
    Ok(json!({
        "of": scenario,
        "time": duration(&scenario),
        "tally": tally(scenario.checks.iter()),
        "timeline": timeline::of(&scenario, bundle.events(&scenario.name)?)?,
        "attempts": attempts,
    }))
}

fn changes(found: &Comparison) -> Value {
    let change = |change: &Change| json!({ "of": change, "what": change.description(), "scenarios": scenario_list(&change.scenarios) });
    let changes: Vec<Value> = found.changes.iter().map(change).collect();
    json!({ "conclusion": comparison::conclusion(found), "caveats": found.caveats, "changes": changes })
}

fn make_printable(value: &mut Value) {
    match value {
        Value::String(text) => *text = printable(text),
        Value::Array(items) => items.iter_mut().for_each(make_printable),
        Value::Object(map) => map.values_mut().for_each(make_printable),
        _ => {}
    }
}
