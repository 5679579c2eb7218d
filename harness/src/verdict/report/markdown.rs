//! A run for a pull request or a job summary.

use super::{comparison, identity, inline, seconds, summary};
use crate::contract::{Comparison, Finding, RunResult};

/// Text that no renderer takes for markup, a link, a mention or the end of a table's cell.
fn code(text: &str) -> String {
    // Renderers disagree on an escaped `|` in a code span, and some let a tag in one through.
    let text = inline(text).replace('|', "\\u{7c}").replace('`', "\\u{60}").replace('<', "\\u{3c}");
    if text.trim().is_empty() { String::new() } else { format!("`{text}`") }
}

fn list<'a>(label: &str, findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let item = |finding: &Finding| {
        let extras = [
            ("at", finding.at.as_ref().map(ToString::to_string)),
            ("help:", finding.help.clone()),
            ("reason:", finding.reason.clone()),
        ];
        let extras: String =
            extras.into_iter().filter_map(|(label, text)| Some(format!("\n  - {label} {}", code(&text?)))).collect();
        format!("- {label}**{}** {}{extras}\n", finding.code, code(&finding.message))
    };
    findings.into_iter().map(item).collect()
}

pub fn render(result: &RunResult, baseline: Option<&Comparison>) -> String {
    let mut text =
        format!("## proof: {}\n\n{}\n\n{}\n", result.status, code(&summary(result)), list("", &result.failures));
    text += "| Scenario | Verdict | Time | Network attempts |\n|---|---|---|---|\n";
    for scenario in &result.scenarios {
        let attempts = scenario
            .network
            .attempts
            .iter()
            .map(|attempt| code(&attempt.to_string()) + if attempt.tolerated { " (tolerated)" } else { "" });
        let attempts = attempts.reduce(|all, next| format!("{all}, {next}")).unwrap_or_else(|| "none".to_owned());
        text += &format!(
            "| {} | {} | {} | {attempts} |\n",
            code(&scenario.name),
            scenario.status,
            seconds(scenario.duration_ms)
        );
    }
    for scenario in &result.scenarios {
        let files = scenario
            .files
            .iter()
            .filter(|file| file.holds_prompt)
            .map(|file| code(&format!("{} (mode {})", file.path, file.mode)));
        let residue = files
            .reduce(|all, next| format!("{all}, {next}"))
            .map(|files| format!("- the prompt was left in {files}\n"));
        let items = [
            list("", &scenario.failures),
            list("known: ", &scenario.known_failures),
            list("note: ", &scenario.notes),
            residue.unwrap_or_default(),
        ]
        .concat();
        if !items.is_empty() {
            text += &format!("\n### {}: {}\n\n{items}", code(&scenario.name), scenario.status);
        }
    }
    text.extend(baseline.map(|baseline| format!("\n{}", of_comparison(baseline))));
    text += "\n| Run | |\n|---|---|\n";
    text.extend(identity(result).iter().map(|(label, value)| format!("| {} | {} |\n", code(label), code(value))));
    text
}

pub fn of_comparison(found: &Comparison) -> String {
    let mut text = format!("**Comparison: {}**\n\n", comparison::conclusion(found));
    text.extend(found.caveats.iter().map(|caveat| format!("Note: {}\n\n", code(caveat))));
    if !found.changes.is_empty() {
        text += "| | Change | What | Scenarios |\n|---|---|---|---|\n";
    }
    for change in &found.changes {
        let mark = if change.regression { "**regression**" } else { "" };
        text += &format!(
            "| {mark} | {} {} | {} | {} |\n",
            change.topic,
            change.direction,
            code(&change.description()),
            code(&comparison::scenarios(change))
        );
    }
    text
}
