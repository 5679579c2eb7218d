//! An exploration for the terminal: each finding with the lines that show it, and what was and was not tried.

use std::collections::BTreeMap;

use anstyle::Style;

use super::terminal::{self, BAD, DIM, NOTED};
use crate::contract::{Bug, Code, Coverage, Exploration, Owner, PLAIN_ENTRY, RunResult, Untried};
use crate::host::explore::Found;
use crate::host::explore::catalogue::Catalogue;
use crate::host::runner::Run;
use crate::verdict::report::{comparison, counted, inline, seconds};

const TAIL_LINES: usize = 4;
const MAX_NAMED_ENTRIES: usize = 6;

fn label(bug: &Bug) -> (Style, &'static str) {
    if bug.in_baseline { (NOTED, "known") } else { (BAD, "found") }
}

pub fn headline(bug: &Bug) -> String {
    let (style, label) = label(bug);
    format!("{style}{label}{style:#} {}  {DIM}{}{DIM:#}\n", bug.id, inline(&bug.did))
}

fn abridged<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> String {
    let more = names.len().saturating_sub(MAX_NAMED_ENTRIES);
    let shown: Vec<&str> = names.take(MAX_NAMED_ENTRIES).map(String::as_str).collect();
    if more > 0 { format!("{} and {more} more", shown.join(", ")) } else { shown.join(", ") }
}

/// The last line that names an error, which a stack trace can push far up, and else the last few.
pub fn telling_lines(tail: &str) -> String {
    let lines = terminal::non_blank_lines(tail);
    let names_error = |line: &&&str| {
        line.split_once(": ").is_some_and(|(name, _)| {
            !name.starts_with(' ') && ["Error", "Exception"].iter().any(|word| name.contains(word))
        })
    };
    let last_few = || lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n");
    lines.iter().rfind(names_error).map_or_else(last_few, |line| (*line).to_owned())
}

/// What was sent and seen, why that hurts, and the lines that show it.
pub fn description(number: usize, bug: &Bug, scenario: &str) -> String {
    let (style, label) = label(bug);
    let mut text = format!(
        "\n{style}{number}. {}{style:#}{}\n",
        bug.id,
        if bug.in_baseline { format!("  ({label})") } else { String::new() }
    );
    for (title, words) in [("sent", &bug.sent), ("seen", &bug.did), ("harm", &bug.harm)] {
        text += &format!("  {title}: {}\n", inline(words));
    }
    text + &terminal::quoted("scenario", scenario)
}

fn finding(number: usize, found: &Found) -> String {
    let (bug, shown) = (&found.bug, &found.demonstration);
    let mut text = description(number, bug, &found.steps_text());
    let content = &shown.showing.content;
    let detail = shown.symptom.failure.event.and_then(|event| content.details.get(&event));
    text.extend(detail.map(|detail| terminal::quoted("actual", detail)));
    if let Some(tail) = content.tails.get(&Owner::Agent).filter(|_| detail.is_none()) {
        text += &terminal::quoted("from the end of what the agent printed", &telling_lines(tail));
    }
    let profile_hints = terminal::profile_hints(std::slice::from_ref(&shown.symptom.failure), content);
    text.extend(bug.entries.contains(PLAIN_ENTRY).then_some(profile_hints.as_str()));
    if shown.showing.seen.began == 0 && bug.entries.contains(PLAIN_ENTRY) {
        text += "  help: the agent never asked the model, so check its profile first\n";
        text += &terminal::hints(content);
    }
    if bug.id == "tool-not-offered.plain" && profile_hints.is_empty() {
        text += "  help: the agent must start the servers in $PROOF_MCP_CONFIG, and offer their tools\n";
        text += "  help: if that request was for something else, name it in the profile's `side_requests`\n";
    }
    let modes = inline(&abridged(bug.modes.iter()));
    text + &format!(
        "  {DIM}entries: {}; modes: {modes}; evidence: {}{DIM:#}\n",
        abridged(bug.entries.iter()),
        inline(&bug.scenario)
    )
}

fn coverage(mode: &str, coverage: &Coverage) -> String {
    let Coverage { api, passed, failed, untried, pairs, pairs_tried } = coverage;
    let api = api.as_deref().unwrap_or("no API seen");
    let mut line = format!(
        "{} ({api}): {} passed, {} failed, {} untried",
        inline(mode),
        passed.len(),
        failed.len(),
        untried.len()
    );
    line.extend((*pairs > 0).then(|| format!("; {pairs_tried} of {pairs} pairs")));
    let mut by_reason: BTreeMap<Untried, Vec<&String>> = BTreeMap::new();
    untried.iter().for_each(|(name, why)| by_reason.entry(*why).or_default().push(name));
    for (why, names) in by_reason {
        let why = why.in_words();
        line += &format!("\n  {DIM}untried {why}: {}{DIM:#}", inline(&abridged(names.into_iter())));
    }
    line + "\n"
}

fn summary(result: &RunResult, exploration: &Exploration, found: &[Found]) -> String {
    let known = found.iter().filter(|found| found.bug.in_baseline).count();
    let known = if known > 0 { format!(", {known} of them in the baseline") } else { String::new() };
    let (findings, starts) = (counted(found.len(), "finding"), counted(result.scenarios.len(), "start"));
    let mut line =
        format!("{findings}{known}, from {starts} in {} ({} engine)\n", seconds(result.duration_ms), result.engine);
    let all = || exploration.coverage.values();
    let entries = all().flat_map(|own| own.untried.values()).filter(|why| **why == Untried::NoTime).count();
    let pairs: u64 = all().map(|own| own.pairs - own.pairs_tried).sum();
    let left_out = [(entries as u64, "entries"), (pairs, "pairs")].into_iter().filter(|(count, _)| *count > 0);
    let left_out: Vec<String> = left_out.map(|(count, what)| format!("{count} {what}")).collect();
    if !left_out.is_empty() {
        line += &format!(
            "{NOTED}incomplete{NOTED:#}: time ran out with {} untried; raise --budget for the rest\n",
            left_out.join(" and ")
        );
    }
    line
}

/// Everything before the lines that name the evidence and give the verdict.
pub fn exploration(run: &Run, found: &[Found]) -> String {
    let Some(exploration) = &run.result.exploration else { return terminal::run_failures_and_log(run) };
    let text: String = found.iter().zip(1..).map(|(found, number)| finding(number, found)).collect();
    text + "\n" + &aftermath(run, exploration) + &summary(&run.result, exploration, found)
}

/// What did not come back, what the baseline says, what was tried, and the run's own failures.
pub fn aftermath(run: &Run, exploration: &Exploration) -> String {
    let mut text = String::new();
    for Bug { id, did, scenario, .. } in &exploration.flaky {
        text +=
            &format!("{NOTED}flaky{NOTED:#} {id}  {}, in {}, but not a second time\n", inline(did), inline(scenario));
    }
    text.extend(run.comparison.as_ref().map(|found| format!("against the baseline:\n{}\n", comparison::text(found))));
    text.extend(exploration.coverage.iter().map(|(mode, own)| coverage(mode, own)));
    let others = run.result.failures.iter().filter(|failure| failure.code != Code::Finding).cloned().collect();
    text + &terminal::run_failures(&RunResult { failures: others, ..RunResult::default() })
}

pub fn catalogue(catalogue: &Catalogue) -> String {
    let families = catalogue.0.chunk_by(|one, other| one.family == other.family);
    let lines = families.flat_map(|entries| {
        let each = entries.iter().map(|entry| {
            format!(
                "  {}{}\n    {DIM}{}{DIM:#}\n",
                entry.name,
                if entry.is_dialect() { "  (dialect)" } else { "" },
                entry.about.trim()
            )
        });
        [format!("{}\n", entries[0].family)].into_iter().chain(each)
    });
    lines.collect()
}
