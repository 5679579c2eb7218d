//! A run for the terminal, in the manner of a compiler: what happened, where, and what to do next.

use std::sync::Arc;

use anstyle::{AnsiColor, Style};
use indexmap::IndexMap;

use crate::contract::{
    Attempt, CheckOutcome, Code, Finding, Hint, NotApplicable, Owner, RunResult, ScenarioResult, Verdict,
};
use crate::host::runner::{Content, Run};
use crate::host::suite::Source;
use crate::verdict::report::word_diff::Edit;
use crate::verdict::report::{comparison, counted, cut, departures, duration, inline, printable, summary, tally};
use crate::verdict::snapshot::Departures;

const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const NOTED: Style = AnsiColor::Yellow.on_default();
pub const DIM: Style = Style::new().dimmed();
const TAIL_LINES: usize = 10;
const MAX_LINE_CHARS: usize = 300;
const MAX_FINDINGS: usize = 12;
const MAX_TRACES: usize = 40;
/// What programs print when the sandbox is in their way, and the remedy.
const HINTS: [(&[&str], &str); 3] = [
    (
        &["can't open file '"],
        "/suite is the folder of the suite that runs. A profile can also name a file beside itself as /suite/FILE. Bring in other files with `agent.files` ({copy: FILE}) or `image.mounts`",
    ),
    (
        &["Read-only file system", "EROFS", "Permission denied: '/suite", "Permission denied: './"],
        "/suite, /opt/subject and mounts are read-only. Point the program at $HOME or /tmp with `agent.env` or `agent.cwd` (--copy, --env or --cwd for `proof exec`)",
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

pub fn non_blank_lines(text: &str) -> Vec<&str> {
    text.lines().filter(|line| !line.trim().is_empty()).collect()
}

/// Lines that a program printed, set off so that none can pass for proof's own.
pub fn quoted(title: &str, text: &str) -> String {
    let plain = anstream::adapter::strip_str(text).to_string();
    let lines = non_blank_lines(&plain);
    let cut = |line: &&str| indented(&line.chars().take(MAX_LINE_CHARS).collect::<String>(), "  | ");
    let shown: String = lines.iter().map(cut).collect();
    if shown.is_empty() { shown } else { format!("  {DIM}{title}:{DIM:#}\n{shown}") }
}

fn finding(finding: &Finding<impl std::fmt::Display>, label: &str, style: Style) -> String {
    // Only proof's own messages run over several lines. In any other, a line feed is part of a name.
    let message =
        if finding.code.to_string().starts_with("harness.") || finding.message.contains(" could not be started") {
            printable
        } else {
            inline
        }(&finding.message);
    let check = finding.check.as_ref().map(|id| format!("  {DIM}[{}]{DIM:#}", inline(id))).unwrap_or_default();
    format!("  {style}{label}{}{style:#}  {}{check}\n", finding.code, message.replace('\n', "\n  "))
}

fn help<C>(finding: &Finding<C>) -> String {
    finding.help.as_ref().map(|help| format!("  help: {}\n", inline(help))).unwrap_or_default()
}

/// Everything before the lines that name the evidence and give the verdict.
pub fn run(run: &Run, sources: &[Arc<Source>]) -> String {
    let scenarios = run.result.scenarios.iter();
    let mut text: String = scenarios.map(|own| scenario(own, run.content.get(&own.name), sources)).collect();
    text += &not_applicable(&run.result.not_applicable);
    text += &snapshot_diff(&run.departures);
    text.extend(run.comparison.as_ref().map(|found| format!("\nagainst the baseline:\n{}", comparison::text(found))));
    text += &format!("\n{}", run_failures_and_log(run));
    text.extend(run.snapshot_news.iter().map(|news| format!("snapshot: {}\n", inline(news))));
    text + &summary(&run.result) + "\n"
}

pub fn conclusion(run: &Run) -> String {
    format!("evidence: {}\n{}\n", inline(&run.folder.display().to_string()), verdict(run.result.status))
}

pub fn run_failures(result: &RunResult) -> String {
    result.failures.iter().map(|failure| finding(failure, "", BAD) + &help(failure)).collect()
}

pub fn run_failures_and_log(run: &Run) -> String {
    run_failures(&run.result) + &quoted("the end of the log", &run.build_log.join("\n"))
}

pub fn snapshot_diff(changes: &Departures) -> String {
    let paint = |edit: Edit, text: String| {
        let style = if edit == Edit::Added { AnsiColor::Green } else { AnsiColor::Red }.on_default();
        format!("{style}{text}{style:#}")
    };
    let diff = departures::diff(changes, paint);
    if diff.is_empty() { diff } else { format!("\nagainst the snapshot:\n{diff}") }
}

pub fn not_applicable(scenarios: &[NotApplicable]) -> String {
    let line = |unfit: &NotApplicable| format!("{DIM}n/a  {}  {}{DIM:#}\n", inline(&unfit.name), inline(&unfit.reason));
    scenarios.iter().map(line).collect()
}

pub fn scenario(scenario: &ScenarioResult, content: Option<&Content>, sources: &[Arc<Source>]) -> String {
    let is_spotless = scenario.checks.iter().all(|check| check.outcome == CheckOutcome::Held);
    let checks = tally(scenario.checks.iter()).filter(|_| !is_spotless).map(|tally| format!("  {tally}"));
    let (status, name, time) = (verdict(scenario.status), inline(&scenario.name), duration(scenario));
    let headline = format!("{status} {name}  {DIM}{time}{}{DIM:#}\n", checks.unwrap_or_default());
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
        if index == 0 {
            text.extend(content.map(|content| profile_hints(&scenario.failures, content)));
        }
        if index == 0 || [Code::NetworkAttempt, Code::NetworkCarried, Code::StepNotReached].contains(&failure.code) {
            text += &help(failure);
        }
    }
    if scenario.failures.len() > MAX_FINDINGS {
        text += &format!("  and {} more in result.json\n", scenario.failures.len() - MAX_FINDINGS);
    }
    if let Some(content) = content.filter(|_| scenario.status == Verdict::Fail) {
        text += &tails(scenario, content);
    }
    for known in scenario.known_failures.iter().take(MAX_FINDINGS) {
        text += &finding(known, "known: ", NOTED);
    }
    if let Some(reason) = scenario.known_failures.iter().find_map(|known| known.reason.as_ref()) {
        text += &format!("  reason: {}\n", inline(reason.trim()));
    }
    text += &scenario.notes.iter().take(MAX_FINDINGS).map(|note| finding(note, "note: ", DIM)).collect::<String>();
    for attempt in scenario.network.attempts.iter().filter(|attempt| attempt.tolerated).take(MAX_FINDINGS) {
        let deed = inline(&format!("{} tried {attempt}", attempt.process));
        text += &format!("  {DIM}{}{DIM:#}  {deed}\n", attempt.standing());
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
        let lines = non_blank_lines(tail);
        quoted(
            &format!("the end of what the {owner} printed"),
            &lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n"),
        )
    };
    content.tails.iter().map(ending).collect::<String>() + &hints(content)
}

/// The slips in the agent's profile that could have caused these failures, each with its remedy.
pub fn profile_hints(failures: &[Finding], content: &Content) -> String {
    let likely = content.hints.iter().filter(|(topic, _)| failures.iter().any(|own| topic.can_cause(own.code)));
    let help = |Hint { cause, line }: &Hint| {
        format!("  help: the profile may be the cause: {}:\n      {}\n", inline(cause), inline(line))
    };
    likely.map(|(_, hint)| help(hint)).collect()
}

pub fn hints(content: &Content) -> String {
    let applies = |signs: &[&str]| content.tails.values().any(|tail| signs.iter().any(|sign| tail.contains(sign)));
    HINTS.iter().filter(|(signs, _)| applies(signs)).map(|(_, remedy)| format!("  help: {remedy}\n")).collect()
}

/// The hosts that a command tried, and the files that it left.
pub fn traces(scenario: &ScenarioResult) -> String {
    let folded = scenario.folded_files.iter();
    let folded = folded.map(|files| format!("{}/**  {} files, {} bytes", files.folder, files.count, files.size));
    let files = scenario
        .files
        .iter()
        .map(|file| format!("{}  {}, mode {}", file.path, counted(file.size as usize, "byte"), file.mode));
    let hosts = section("hosts tried", scenario.network.attempts.iter().flat_map(attempt_lines).collect());
    let why = format!("  {BAD}{}{BAD:#}  trying any host is a FAIL\n", Code::NetworkAttempt);
    let why = if scenario.network.attempts.is_empty() { "" } else { &why };
    hosts + why + &section("files left", folded.chain(files).collect())
}

fn attempt_lines(attempt: &Attempt) -> Vec<String> {
    let mut requests: IndexMap<String, usize> = IndexMap::new();
    for request in attempt.requests.iter().flatten() {
        let cargo =
            if request.carried.is_empty() { String::new() } else { format!(", with {}", request.carried.join(", ")) };
        *requests.entry(format!("  {request}{cargo}")).or_default() += 1;
    }
    let counted = |(line, count): (String, usize)| if count == 1 { line } else { format!("{line} ({count} times)") };
    let mut lines = vec![format!("{attempt}  by {}", attempt.process)];
    let others = requests.len().saturating_sub(MAX_FINDINGS);
    lines.extend(requests.into_iter().take(MAX_FINDINGS).map(counted));
    lines.extend((others > 0).then(|| format!("  and {others} more")));
    lines
}

fn section(title: &str, lines: Vec<String>) -> String {
    let shown = |line: &String| format!("  {}\n", cut(&inline(line), MAX_LINE_CHARS));
    let mut text = format!("{title}:{}\n", if lines.is_empty() { " none" } else { "" });
    text.extend(lines.iter().take(MAX_TRACES).map(shown));
    if lines.len() > MAX_TRACES {
        text += &format!("  and {} more in result.json\n", lines.len() - MAX_TRACES);
    }
    text
}
