//! The judge is pure, so its rules are held here as a table of events and verdicts.

use proof::contract::{CheckOutcome, Event, FORMAT, ScenarioResult};
use proof::host::suite::{Choices, Suite};
use proof::verdict::judge::Judge;
use serde_json::{Value, json};

/// An event is its name, and then its fields as `key=JSON`. A word stands for itself.
fn event(line: &str) -> Value {
    let (name, fields) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
    let mut event = match name {
        "model_request" => json!({ "endpoint": "POST /", "kind": "script", "status": 200 }),
        "checked" => json!({ "part": 0, "held": true, "side": "model" }),
        "exec" | "lookup" | "outside" => json!({
            "by": { "pid": 2, "program": "a", "owner": "agent" }, "name": "a", "host": "a.test", "port": 443, "secret": "KEY",
            "stand_in": "11.128.0.1", "method": "GET", "path": "/", "bytes": 0, "carried": {},
        }),
        "server_called" => json!({ "tool": "s.t", "fit": { "part": 0 } }),
        _ => json!({ "part": 0, "step": 1, "name": "t", "error": false, "with_result": true }),
    };
    event["event"] = name.into();
    for (key, value) in fields.split_whitespace().filter_map(|field| field.split_once('=')) {
        event[key] = serde_json::from_str(value).unwrap_or_else(|_| value.into());
    }
    event
}

const OPENING: &str = r#"sandbox interfaces=["lo"] routes=[] limits={}; control sensor=tracer; control sensor=dns; control sensor=capture"#;
const CLOSING: &str = "drained; outside kind=files_surveyed; counters no_route=0; capture packets=1 dropped=0; end";
const EXITS: &str = r#"agent_exited status={"code":0}; orphans_sought"#;
const CALL: &str = "step_began; call_made; model_request; server_called; server_answered; call_returned; checked check=forwarded; step_ended";

fn judge(scenario: &str, format: u32, events: &str) -> ScenarioResult {
    judge_record(scenario, format, &format!("{OPENING}; {events}; {CLOSING}"))
}

fn judge_record(scenario: &str, format: u32, lines: &str) -> ScenarioResult {
    let text = format!(
        "agent: {{ command: [a], terminal: true }}\nservers: {{ s: {{ builtin: consent }} }}\nscenarios: {{ it: {{ {scenario} }} }}"
    );
    let suite = Suite::from_text("suite", "suite".as_ref(), text, &Choices::default()).unwrap();
    let start = json!({ "event": "start", "outline": suite.selected[0].outline });
    let mut judge = Judge::new("it", format);
    for (mut fields, seq) in
        [start].into_iter().chain(lines.split(';').filter(|line| !line.trim().is_empty()).map(event)).zip(0..)
    {
        (fields["seq"], fields["ms"]) = (json!(seq), fields.get("ms").cloned().unwrap_or(json!(0)));
        judge.observe(&serde_json::from_value::<Event>(fields).unwrap());
    }
    judge.finish()
}

/// Each failure's code and check, and each check that was waived or not evaluated.
fn summary(result: &ScenarioResult) -> String {
    let failures =
        result.failures.iter().map(|failure| format!("{}@{}", failure.code, failure.check.as_deref().unwrap_or("-")));
    let unheld = result
        .checks
        .iter()
        .filter(|check| [CheckOutcome::Waived, CheckOutcome::NotEvaluated].contains(&check.outcome));
    let unheld = unheld.filter(|_| result.failures.is_empty()).map(|check| format!("{}:{}", check.outcome, check.id));
    [result.status.to_string()].into_iter().chain(failures).chain(unheld).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_judge_holds_a_check_only_on_evidence() {
    let call = |more: &str| format!("steps: [{{ call: {{ tool: s.t, {more} }} }}]");
    let edited = |from: &str, to: &str| format!("{}; {EXITS}", CALL.replace(from, to));
    let whole = format!("{CALL}; {EXITS}");
    let (refusal, yes) =
        (call("approval: { question: q, answer: no }"), call("approval: { question: q, answer: yes }"));
    let twice = CALL.replace("step_ended", &CALL.replace("step_began;", ""));
    let limited = "steps: [{ fault: { status: 429, retry_after: 1, times: 2 } }], expect: { model_requests: { after_retry_after: true } }";
    let retry_at =
        |ms: u32| format!("step_began; model_request retry_after_ms=1000; model_request ms={ms}; step_ended; {EXITS}");
    let table = [
        (String::new(), EXITS.to_owned(), "PASS"),
        (String::new(), EXITS.replace("; orphans_sought", ""), "FAIL check.not-evaluated@processes"),
        (String::new(), "orphans_sought".to_owned(), "FAIL harness.sensor@-"),
        (
            "expect: { stdout: { lacks: a } }".to_owned(),
            EXITS.to_owned(),
            "FAIL check.not-evaluated@expect.stdout.lacks",
        ),
        (
            "expect: { own_tools: [] }".to_owned(),
            format!("model_request; {EXITS}"),
            "FAIL check.not-evaluated@expect.own_tools",
        ),
        ("expect: { own_tools: [] }".to_owned(), format!("tools_offered tools=[]; model_request; {EXITS}"), "PASS"),
        ("expect: { own_tools: [] }".to_owned(), EXITS.to_owned(), "FAIL expectation@expect.own_tools"),
        (
            "expect: { model_requests: { max: 1 } }".to_owned(),
            format!("model_request; model_request kind=side; {EXITS}"),
            "PASS",
        ),
        (
            "expect: { model_requests: { max: 1 } }".to_owned(),
            format!("model_request; model_request kind=retry; {EXITS}"),
            "FAIL expectation@expect.model_requests.max",
        ),
        ("expect: { exit: nonzero }".to_owned(), EXITS.replace('0', "1"), "PASS"),
        ("expect: { exit: nonzero }".to_owned(), EXITS.replace('0', "139"), "FAIL agent.exit@expect.exit"),
        (
            "expect: { exit: nonzero }".to_owned(),
            EXITS.replace(r#"code":0"#, r#"signal":15"#),
            "FAIL agent.exit@expect.exit",
        ),
        (
            "steps: [{ signal: TERM }], expect: { exit: nonzero }".to_owned(),
            format!("step_began; model_request; step_ended; {}", EXITS.replace(r#"code":0"#, r#"signal":15"#)),
            "PASS",
        ),
        (
            "steps: [{ say: a }]".to_owned(),
            format!("step_began; step_ended; {EXITS}"),
            "FAIL check.not-evaluated@step.1.played",
        ),
        ("steps: [{ say: a }]".to_owned(), EXITS.to_owned(), "FAIL step.not-reached@script"),
        (
            "steps: [{ say: a }]".to_owned(),
            format!("step_skipped; {EXITS}"),
            "FAIL harness.sensor@- step.not-reached@script",
        ),
        (limited.to_owned(), retry_at(1000), "PASS"),
        (limited.to_owned(), retry_at(990), "FAIL expectation@expect.model_requests.after_retry_after"),
        (
            limited.to_owned(),
            retry_at(1000).replace(" retry_after_ms=1000", ""),
            "FAIL check.not-evaluated@expect.model_requests.after_retry_after",
        ),
        (call(""), whole.clone(), "PASS"),
        (call("server: hang"), edited("server_answered", "server_answered error=true"), "PASS"),
        (
            call("raw_args: x"),
            edited("server_called;", "server_called; server_called;"),
            "FAIL tool.unexpected-call@step.1.forwarded",
        ),
        (
            call("expect: { blocked: true }"),
            edited("server_called; server_answered; call_returned", "call_returned with_result=false"),
            "PASS",
        ),
        (
            call("expect: { blocked: true }"),
            edited("server_called; server_answered", "server_called tool=s.other fit=unscripted"),
            "FAIL tool.unexpected-call@calls",
        ),
        (
            refusal.clone(),
            edited("server_called;", "approval_asked; approval_given; server_called;"),
            "FAIL tool.unexpected-call@step.1.blocked",
        ),
        (
            "steps: [{ parallel: [{ tool: s.t }, { tool: s.u }] }]".to_owned(),
            edited("model_request", "call_made part=1; model_request; call_returned part=1"),
            "FAIL tool.not-called@step.1.2.received",
        ),
        (
            "expect: { stdout: { contains: a } }, known_failure: timeout".to_owned(),
            format!(
                "timed_out budget=false after_ms=1; checked part=null check=contains held=false side=output; {EXITS}"
            ),
            "FAIL expectation@expect.stdout.contains",
        ),
        (
            "steps: [{ say: a }], known_failure: agent.exit".to_owned(),
            format!("script_abandoned; {}", EXITS.replace('0', "1")),
            "FAIL step.not-reached@script",
        ),
        (
            "known_failure: timeout".to_owned(),
            "aborted code=harness.engine message=m".to_owned(),
            "FAIL harness.engine@-",
        ),
        (call(""), edited("checked check=forwarded;", ""), "FAIL check.not-evaluated@step.1.forwarded"),
        (call(""), edited("=forwarded", "=forwarded held=false"), "FAIL expectation@step.1.forwarded"),
        (call(""), edited("call_returned", "call_returned with_result=false"), "FAIL expectation@step.1.forwarded"),
        (call(""), edited("server_called; server_answered;", ""), "FAIL tool.not-called@step.1.received"),
        (call(""), edited("server_answered;", ""), "FAIL expectation@step.1.error"),
        (call(""), edited("server_answered", "server_answered error=true"), "FAIL expectation@step.1.error"),
        (
            call(""),
            edited("server_called;", "server_called; server_called;"),
            "FAIL tool.unexpected-call@step.1.received",
        ),
        (call(""), edited("server_called;", "server_called; call_turned_away; server_called;"), "PASS"),
        (call(""), format!("{whole}; server_called"), "FAIL tool.unexpected-call@calls"),
        (call("server: hang"), edited("server_answered;", ""), "PASS"),
        (call("raw_args: x"), edited("server_called; server_answered;", ""), "PASS"),
        (call("expect: { contains: a }"), whole.clone(), "FAIL check.not-evaluated@step.1.contains"),
        (call("expect: { blocked: true }"), whole.clone(), "FAIL tool.unexpected-call@step.1.blocked"),
        (call("repeat: 2"), format!("{twice}; {EXITS}"), "PASS"),
        (
            call("repeat: 2"),
            format!("{}; {EXITS}", twice.replacen("checked check=forwarded;", "", 1)),
            "FAIL check.not-evaluated@step.1.forwarded",
        ),
        (call("repeat: forever"), edited("step_ended", "call_made; step_ended"), "PASS"),
        (
            refusal.clone(),
            format!("step_began; call_made; approval_asked; approval_given; step_ended; {EXITS}"),
            "PASS",
        ),
        (
            refusal.clone(),
            format!("step_began; call_made; step_ended; {EXITS}"),
            "FAIL approval.not-asked@step.1.asked",
        ),
        (
            refusal.replace("s.t", "own"),
            format!("step_began; call_made; approval_asked; approval_given; step_ended; {EXITS}"),
            "FAIL check.not-evaluated@step.1.refused",
        ),
        (yes.clone(), edited("server_called;", "approval_asked; approval_given; server_called;"), "PASS"),
        (
            yes,
            edited("server_called;", "approval_asked; server_called; approval_given;"),
            "FAIL tool.unexpected-call@step.1.asked",
        ),
        (
            call("") + ", known_failure: step.1.error",
            edited("server_answered", "server_answered error=true"),
            "PASS waived:step.1.error",
        ),
        (call("") + ", known_failure: step.1.error", whole.clone(), "FAIL known-failure.gone@-"),
        (
            call("") + ", known_failure: step.1.error",
            edited("server_answered", "server_answered error=true").replace("checked check=forwarded;", ""),
            "FAIL check.not-evaluated@step.1.forwarded",
        ),
        (
            "steps: [{ say: a }], known_failure: timeout".to_owned(),
            "timed_out budget=false after_ms=1".to_owned(),
            "PASS not-evaluated:step.1.played not-evaluated:script not-evaluated:expect.exit not-evaluated:processes waived:limits",
        ),
    ];
    let differing = |(scenario, events, wanted): &(String, String, &str)| {
        let got = summary(&judge(scenario, FORMAT, events));
        (got != *wanted).then(|| format!("{scenario}\n  {events}\n  wanted {wanted}\n  got    {got}\n"))
    };
    let wrong: String = table.iter().filter_map(differing).collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn a_request_that_comes_while_the_agent_is_being_stopped_is_no_second_failure() {
    let (late, stop) = ("model_request kind=unscripted status=400", "timed_out budget=false after_ms=1");
    let failures = |format, events: String| summary(&judge("", format, &events));
    assert_eq!(failures(FORMAT, format!("{stop}; {late}")), "FAIL timeout@limits");
    assert!(failures(FORMAT, format!("{late}; {stop}")).contains("model.unscripted"));
    assert!(failures(2, format!("{stop}; {late}")).contains("model.unscripted"));
}

#[test]
fn format_1_keeps_its_own_rules() {
    let crashed = r#"agent_exited status={"signal":11}"#;
    let result = judge("expect: { exit: nonzero }", 1, crashed);
    assert_eq!((summary(&result).as_str(), result.checks.len()), ("PASS", 0));
    let unchecked = judge("steps: [{ call: { tool: s.t, expect: { contains: a } } }]", 1, &format!("{CALL}; {EXITS}"));
    assert_eq!(summary(&unchecked), "FAIL harness.sensor@-");
}

/// The ids of the checks with one outcome.
fn with_outcome(result: &ScenarioResult, outcome: CheckOutcome) -> String {
    let ids = result.checks.iter().filter(|check| check.outcome == outcome).map(|check| check.id.as_str());
    ids.collect::<Vec<_>>().join(" ")
}

#[test]
fn that_nothing_happened_holds_only_after_the_search_for_it() {
    let scenario = "network: { inspect: true }, secrets: { KEY: { file: key } },
        expect: { files: { absent: a }, requests: [{ host: a.test, count: 0 }], model_requests: { max: 1 }, duration: { max: 1h } }";
    let record =
        format!("{OPENING}; exec; {EXITS}; outside kind=file_watched; outside kind=inspection_ended; {CLOSING}");
    for (missing, unproved) in [
        ("nothing", ""),
        ("exec", "expect.duration"),
        (r#"agent_exited status={"code":0}"#, "expect.exit expect.duration"),
        ("outside kind=file_watched", "secret.KEY"),
        ("outside kind=inspection_ended", "expect.requests.1 secret.KEY network"),
        ("outside kind=files_surveyed", "expect.files.absent secret.KEY"),
        (
            "drained",
            "calls expect.model_requests.max model.valid expect.files.absent secret.KEY network servers services limits",
        ),
    ] {
        let result = judge_record(scenario, FORMAT, &record.replace(missing, ""));
        assert_eq!(with_outcome(&result, CheckOutcome::NotEvaluated), unproved, "without {missing}");
        assert_eq!(result.failures.is_empty(), unproved.is_empty(), "without {missing}");
    }
}

#[test]
fn a_record_that_cannot_be_believed_is_no_pass() {
    let record = format!("{OPENING}; {EXITS}; {CLOSING}");
    for (sound, unsound, wanted) in [
        (r#"["lo"]"#, r#"["lo","eth0"]"#, "FAIL harness.engine@-"),
        ("routes=[]", r#"routes=["default"]"#, "FAIL harness.engine@-"),
        ("control sensor=dns", "exec; control sensor=dns", "FAIL harness.sensor@sensors"),
        ("drained", "sensor_fault sensor=dns problem=p; drained", "FAIL harness.sensor@sensors"),
        ("dropped=0", "dropped=1", "FAIL harness.sensor@sensors"),
        ("packets=1", "packets=0", "FAIL harness.sensor@sensors"),
        ("; end", "; end; orphans_sought", "FAIL harness.sensor@sensors"),
        ("no_route=0", "no_route=1", "FAIL network.unobserved@network"),
    ] {
        let result = judge_record("", FORMAT, &record.replace(sound, unsound));
        assert_eq!(summary(&result), wanted, "{unsound}");
        assert_eq!(with_outcome(&result, CheckOutcome::Failed), wanted.split(['@', '-']).next_back().unwrap());
    }
}

#[test]
fn a_stub_covers_only_what_it_answered() {
    let scenario = "network: { stubs: { a.test: [{ path: / }] } }";
    for (more, wanted) in [
        ("", "PASS"),
        ("outside kind=request answered_by=nobody path=/other", "FAIL network.attempt@network"),
        ("outside kind=unseen obstacle=not_http", "FAIL network.attempt@network"),
    ] {
        let events =
            format!("lookup; outside kind=request answered_by=stub; {more}; {EXITS}; outside kind=inspection_ended");
        let result = judge(scenario, FORMAT, &events);
        assert_eq!((summary(&result).as_str(), result.network.attempts[0].tolerated), (wanted, more.is_empty()));
    }
}
