//! A run for the terminal, in the manner of a compiler: what happened, where, and what to do next.

use std::sync::Arc;

use anstyle::{AnsiColor, Style};

use crate::contract::{Code, Finding, Owner, RunResult, ScenarioResult, Verdict};
use crate::host::runner::Content;
use crate::host::suite::Source;
use crate::verdict::report::{inline, printable, seconds};

const GOOD: Style = AnsiColor::Green.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const NOTED: Style = AnsiColor::Yellow.on_default();
const DIM: Style = Style::new().dimmed();
const TAIL_LINES: usize = 10;
const MAX_LINE_CHARS: usize = 300;
const MAX_FINDINGS: usize = 12;
/// What programs print when the sandbox is in their way, and the remedy.
const HINTS: [(&[&str], &str); 3] = [
    (&["can't open file '"], "the suite's folder is at /suite, and no other file of yours is in the sandbox"),
    (
        &["Read-only file system", "EROFS", "Permission denied: '/suite", "Permission denied: './"],
        "/suite, /opt/subject and mounts are read-only. Point the program at $HOME or /tmp with `agent.env` or `agent.cwd` (--env or --cwd for `proof exec`)",
    ),
    (
        &[
            "command not found",
            ": not found",
            "No module named",
            "Cannot find module",
            "/usr/bin/env:",
            "error while loading shared libraries",
        ],
        "the sandbox has only the system's programs. Install more with `image.setup`, or bring in a folder with `image.mounts` (--mount for `proof exec`)",
    ),
];

pub fn verdict(verdict: Verdict) -> String {
    let style = if verdict == Verdict::Pass { GOOD } else { BAD };
    format!("{style}{verdict}{style:#}")
}

fn indented(text: &str, by: &str) -> String {
    printable(text).lines().map(|line| format!("{by}{line}").trim_end().to_owned() + "\n").collect()
}

/// Lines that a program printed, set off so that none can pass for proof's own.
pub fn quoted(title: &str, text: &str) -> String {
    let plain = anstream::adapter::strip_str(text).to_string();
    let lines: Vec<&str> = plain.lines().filter(|line| !line.trim().is_empty()).collect();
    let cut = |line: &&str| indented(&line.chars().take(MAX_LINE_CHARS).collect::<String>(), "  | ");
    let shown: String = lines.iter().map(cut).collect();
    if shown.is_empty() { shown } else { format!("  {DIM}{title}:{DIM:#}\n{shown}") }
}

fn finding(finding: &Finding, label: &str, style: Style) -> String {
    // Only proof's own messages run over several lines. In any other, a line feed is part of a name.
    let message = if finding.code.is_harness() || finding.message.contains(" could not be started") {
        printable
    } else {
        inline
    }(&finding.message);
    format!("  {style}{label}{}{style:#}  {}\n", finding.code, message.replace('\n', "\n  "))
}

pub fn run_failures(result: &RunResult) -> String {
    result.failures.iter().map(|failure| finding(failure, "", BAD)).collect()
}

pub fn scenario(scenario: &ScenarioResult, content: Option<&Content>, sources: &[Arc<Source>]) -> String {
    let headline = format!(
        "{} {}  {DIM}{}{DIM:#}\n",
        verdict(scenario.status),
        inline(&scenario.name),
        seconds(scenario.duration_ms)
    );
    headline + &findings(scenario, content, sources)
}

pub fn findings(scenario: &ScenarioResult, content: Option<&Content>, sources: &[Arc<Source>]) -> String {
    let mut text = String::new();
    for (index, failure) in scenario.failures.iter().enumerate().take(MAX_FINDINGS) {
        text += &finding(failure, "", BAD);
        // The first cause gets the full treatment; the rest mostly follow from it.
        if let Some(at) = failure.at.as_ref().filter(|_| index == 0) {
            let source = sources.iter().find(|source| source.name == at.file);
            text += &indented(&source.map_or_else(|| format!("--> {at}"), |source| source.excerpt(at, "")), "  ");
        }
        let detail = failure.event.and_then(|event| content?.details.get(&event));
        text += &detail.map(|detail| quoted("actual", detail)).unwrap_or_default();
        if let Some(help) = failure.help.as_ref().filter(|_| index == 0 || failure.code == Code::NetworkAttempt) {
            text += &format!("  help: {}\n", inline(help));
        }
    }
    if scenario.failures.len() > MAX_FINDINGS {
        text += &format!("  and {} more in result.json\n", scenario.failures.len() - MAX_FINDINGS);
    }
    if let Some(content) = content.filter(|_| scenario.status == Verdict::Fail) {
        text += &tails(scenario, content);
    }
    for known in &scenario.known_failures {
        text += &finding(known, "known: ", NOTED);
    }
    if let Some(reason) = scenario.known_failures.iter().find_map(|known| known.reason.as_ref()) {
        text += &format!("  reason: {}\n", inline(reason.trim()));
    }
    text += &scenario.notes.iter().take(MAX_FINDINGS).map(|note| finding(note, "note: ", DIM)).collect::<String>();
    for attempt in scenario.network.attempts.iter().filter(|attempt| attempt.tolerated).take(MAX_FINDINGS) {
        text += &format!("  {DIM}tolerated{DIM:#}  {}\n", inline(&format!("{} tried {attempt}", attempt.process)));
    }
    text
}

fn tails(scenario: &ScenarioResult, content: &Content) -> String {
    // These say all that there is to say.
    let is_self_contained = |failure: &Finding| {
        [Code::NetworkAttempt, Code::HarnessInterrupted, Code::KnownFailureGone].contains(&failure.code)
    };
    if scenario.failures.iter().all(is_self_contained) {
        return String::new();
    }
    let ending = |(owner, tail): (&Owner, &String)| {
        let lines: Vec<&str> = tail.lines().filter(|line| !line.trim().is_empty()).collect();
        quoted(
            &format!("the end of what the {owner} printed"),
            &lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n"),
        )
    };
    content.tails.iter().map(ending).collect::<String>() + &hints(content)
}

pub fn hints(content: &Content) -> String {
    let applies = |signs: &[&str]| content.tails.values().any(|tail| signs.iter().any(|sign| tail.contains(sign)));
    HINTS.iter().filter(|(signs, _)| applies(signs)).map(|(_, remedy)| format!("  help: {remedy}\n")).collect()
}

/// Every host that a command tried, and every file that it left.
pub fn traces(scenario: &ScenarioResult) -> String {
    let section = |title: &str, lines: Vec<String>| match lines.is_empty() {
        true => format!("{title}: none\n"),
        false => format!("{title}:\n{}", lines.iter().map(|line| format!("  {}\n", inline(line))).collect::<String>()),
    };
    let attempts = scenario.network.attempts.iter().map(|attempt| format!("{attempt}  by {}", attempt.process));
    let files = scenario.files.iter().map(|file| format!("{}  {} bytes, mode {}", file.path, file.size, file.mode));
    let why = format!("  {BAD}{}{BAD:#}  trying any host is a FAIL\n", Code::NetworkAttempt);
    let why = if scenario.network.attempts.is_empty() { "" } else { &why };
    section("hosts tried", attempts.collect()) + &section("files left", files.collect()) + why
}
