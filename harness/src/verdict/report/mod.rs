//! Results for people and CI systems. Whatever the subject named stays text in every one of them.

mod check_words;
pub mod comparison;
pub mod departures;
pub mod exploration;
pub mod html;
pub mod junit;
mod lead;
pub mod markdown;
pub mod matrix;
mod sequence;
pub mod vetting;
pub mod word_diff;

use crate::contract::{CheckOutcome, CheckResult, RunResult, ScenarioResult, Verdict, shown_time};
use crate::verdict::findings::Explored;

const MAX_NAMED_SCENARIOS: usize = 3;

/// Spells out the characters that could move a cursor, reorder text or break XML. Line feeds stay.
pub fn printable(text: &str) -> String {
    let is_unsafe = |character: char| {
        (character.is_control() && character != '\n')
            || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    let spelt = |character: char| match character {
        '\t' => "    ".to_owned(),
        _ if is_unsafe(character) => character.escape_default().to_string(),
        _ => character.to_string(),
    };
    if text.contains(is_unsafe) { text.chars().map(spelt).collect() } else { text.to_owned() }
}

/// As `printable`, on one line.
pub fn inline(text: &str) -> String {
    printable(text).replace('\n', "\\n")
}

/// At most so many characters of a text.
pub fn cut(text: &str, max_chars: usize) -> String {
    text.char_indices().nth(max_chars).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

pub fn seconds(ms: u64) -> String {
    format!("{:.1}s", ms as f64 / 1000.0)
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A size in the units of a file manager.
pub fn size(bytes: u64) -> String {
    match bytes {
        0..10_000 => counted(bytes as usize, "byte"),
        10_000..10_000_000 => format!("{} kB", bytes / 1000),
        _ => format!("{} MB", bytes / 1_000_000),
    }
}

/// A few scenarios by name, or many by number.
pub fn scenario_list(names: &[String]) -> String {
    if names.len() > MAX_NAMED_SCENARIOS { counted(names.len(), "scenario") } else { names.join(", ") }
}

/// How a scenario's time reads: with the subject's own, where its clock jumped.
pub fn duration(scenario: &ScenarioResult) -> String {
    match scenario.subject_ms.filter(|own| *own >= scenario.duration_ms.saturating_add(1000)) {
        Some(own) => format!("{} ({} on the subject's clock)", seconds(scenario.duration_ms), shown_time(own)),
        None => seconds(scenario.duration_ms),
    }
}

/// Such as "9 checks held, 1 waived". Format 1 has no checks, and gives nothing.
pub fn tally<'a>(checks: impl Iterator<Item = &'a CheckResult> + Clone) -> Option<String> {
    checks.clone().next()?;
    let count = |outcome: CheckOutcome| checks.clone().filter(|check| check.outcome == outcome).count();
    let mut text = format!("{} held", counted(count(CheckOutcome::Held), "check"));
    let others = [
        (CheckOutcome::Failed, "failed"),
        (CheckOutcome::Waived, "waived"),
        (CheckOutcome::NotEvaluated, "not evaluated"),
    ];
    for (outcome, words) in others.into_iter().filter(|(outcome, _)| count(*outcome) > 0) {
        text += &format!(", {} {words}", count(outcome));
    }
    Some(text)
}

/// The run in one sentence.
pub fn summary(result: &RunResult) -> String {
    if let Some(explored) = Explored::of(result) {
        return if explored.exploration.servers.is_empty() {
            exploration::summary(explored)
        } else {
            vetting::summary(explored)
        };
    }
    let total = |count: fn(&ScenarioResult) -> usize| result.scenarios.iter().map(count).sum::<usize>();
    let passed = total(|scenario| usize::from(scenario.status == Verdict::Pass));
    let mut parts = vec![format!(
        "{passed} of {} passed in {}",
        counted(result.scenarios.len(), "scenario"),
        seconds(result.duration_ms)
    )];
    parts
        .extend((!result.not_applicable.is_empty()).then(|| format!("{} not applicable", result.not_applicable.len())));
    parts.extend(tally(result.scenarios.iter().flat_map(|scenario| &scenario.checks)));
    parts.extend(
        Some(total(|scenario| scenario.known_failures.len()))
            .filter(|known| *known > 0)
            .map(|known| counted(known, "known failure")),
    );
    parts.push(counted(total(|scenario| scenario.network.attempts.len()), "network attempt"));
    parts.push(format!("{} dropped", counted(total(|scenario| scenario.network.dropped as usize), "packet")));
    let shard = result.shard.map(|shard| format!(", as shard {}/{}", shard.index, shard.count)).unwrap_or_default();
    let part = format!(". This is only part of a suite of {}{shard}", result.suite.scenarios.len());
    format!("{} ({} engine){}", parts.join(", "), result.engine, if result.complete { "" } else { &part })
}

/// The run's agent, or else its suite.
fn subject(result: &RunResult) -> &str {
    result.suite.agent.as_ref().unwrap_or(&result.suite.name)
}

/// What was tested, as in `hermes@0.18.1`.
fn run_label(result: &RunResult) -> String {
    if let Some(servers @ [_, ..]) = result.exploration.as_ref().map(|own| &own.servers[..]) {
        return servers.iter().map(vetting::title).collect::<Vec<_>>().join(", ");
    }
    let version = result.vars.get("version").map(|version| format!("@{version}"));
    format!("{}{}", subject(result), version.unwrap_or_default())
}

/// What identifies the run, as labels and values.
fn identity(result: &RunResult) -> Vec<(String, String)> {
    let image = &result.image;
    let base =
        format!("{}{}", image.base, if image.pinned || image.base.is_empty() { "" } else { ", not pinned by digest" });
    let own = [
        ("suite", result.suite.name.clone()),
        ("agent", result.suite.agent.clone().unwrap_or_default()),
        ("base", base),
        ("image", image.id.clone()),
        ("started", result.started.clone()),
        ("proof", result.proof_version.clone()),
    ];
    let mut rows: Vec<(String, String)> = own
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, value)| (label.to_owned(), value))
        .collect();
    rows.extend(result.vars.iter().map(|(name, value)| (format!("vars.{name}"), value.clone())));
    rows.extend(image.sources.iter().map(|(name, source)| (format!("commit of {name}"), source.commit.clone())));
    rows.extend(image.mounts.iter().map(|mount| ("mount".to_owned(), mount.clone())));
    rows
}
