//! Runs as one self-contained page, with no script in it.

use anyhow::Result;
use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Value, json};

use super::matrix::Matrix;
use super::{
    check_words, comparison, duration, exploration, identity, lead, printable, run_label, scenario_list, sequence,
    size, summary, tally, vetting,
};
use crate::contract::{Change, Comparison, ScenarioResult};
use crate::verdict::evidence::bundle::Bundle;
use crate::verdict::findings::Explored;
use crate::verdict::fold::fold_files;

/// Several runs get a table above them. A comparison is for a run on its own.
pub fn render(runs: &[Bundle], baseline: Option<&Comparison>) -> Result<String> {
    let matrix = (runs.len() > 1).then(|| Matrix::new(runs));
    let mut page = json!({
        "runs": runs.iter().map(run).collect::<Result<Vec<_>>>()?,
        "groups": matrix.as_ref().map(Matrix::groups),
        "matrix": matrix,
        "baseline": baseline.map(changes),
    });
    make_printable(&mut page);
    let mut templates = Environment::new();
    templates.add_filter("size", size);
    templates.add_filter("in_words", check_words::of_check);
    templates.add_template("page.css", include_str!("page.css"))?;
    // The names' ending turns escaping on.
    templates.add_template("lead.html", include_str!("lead.html"))?;
    templates.add_template("sequence.html", include_str!("sequence.html"))?;
    templates.add_template("scenario.html", include_str!("scenario.html"))?;
    templates.add_template("exploration.html", include_str!("exploration.html"))?;
    Ok(templates.render_named_str("page.html", include_str!("page.html"), Serde(page))?)
}

fn run(bundle: &Bundle) -> Result<Value> {
    let result = &bundle.result;
    if let Some(explored) = Explored::of(result) {
        return explored_run(bundle, explored);
    }
    let scenarios: Vec<Value> = result.scenarios.iter().map(|own| scenario(bundle, own)).collect::<Result<_>>()?;
    Ok(json!({
        "status": result.status,
        "suite": if result.suite.agent.as_ref().is_none_or(|own| own == "direct") { result.suite.name.clone() } else { run_label(result).replace('@', " ") },
        "lead": lead::of(result),
        "summary": summary(result),
        "failures": result.failures,
        "identity": identity(result),
        "scenarios": scenarios,
        "not_applicable": result.not_applicable,
    }))
}

/// Of its many scenarios, only those that show a finding are on the page.
fn explored_run(bundle: &Bundle, explored: Explored) -> Result<Value> {
    let result = explored.result;
    let finding = |item: exploration::Item| -> Result<Value> {
        let shown = result.scenarios.iter().find(|own| own.name == item.bug.scenario);
        Ok(json!({ "of": item, "scenario": shown.map(|own| scenario(bundle, own)).transpose()? }))
    };
    let findings: Vec<Value> = exploration::items(explored).into_iter().map(finding).collect::<Result<_>>()?;
    Ok(json!({
        "status": result.status,
        "suite": run_label(result),
        "summary": summary(result),
        "failures": explored.other_failures(),
        "identity": identity(result),
        "hosts": lead::hosts(result),
        "exploration": { "findings": findings, "modes": exploration::modes(explored), "servers": vetting::whole_tables(explored) },
    }))
}

fn scenario(bundle: &Bundle, scenario: &ScenarioResult) -> Result<Value> {
    let mut scenario = scenario.clone();
    if bundle.result.format == 1 {
        fold_files(&mut scenario);
    }
    let attempts = scenario.network.attempts.iter();
    let attempts: Vec<Value> = attempts
        .map(|attempt| json!({ "target": attempt.to_string(), "standing": attempt.standing(), "of": attempt }))
        .collect();
    Ok(json!({
        "of": scenario,
        "time": duration(&scenario),
        "tally": tally(scenario.checks.iter()),
        "first_cause": scenario.failures.first().or(scenario.known_failures.first()).map(|failure| &failure.message),

        "sequence": sequence::of(&scenario, bundle.events(&scenario.name)?)?,
        "attempts": attempts,
    }))
}

fn changes(found: &Comparison) -> Value {
    let change = |change: &Change| {
        let (what, scenarios) = (change.description(), scenario_list(&change.scenarios));
        json!({ "of": change, "what": what, "scenarios": scenarios, "is_fix": change.is_fix() })
    };
    let changes: Vec<Value> = found.changes.iter().map(change).collect();
    json!({ "conclusion": comparison::conclusion(found), "caveats": comparison::notes(found), "changes": changes })
}

fn make_printable(value: &mut Value) {
    match value {
        Value::String(text) => *text = printable(text),
        Value::Array(items) => items.iter_mut().for_each(make_printable),
        Value::Object(map) => map.values_mut().for_each(make_printable),
        _ => {}
    }
}
