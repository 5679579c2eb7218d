//! Seeded property tests of the judge and the readers.

use std::cell::Cell;
use std::sync::LazyLock;

use crate::support::*;
use proof::contract::{Event, EventKind, OutsideEvent, RequestKind, ScriptFit, StepKind, Verdict};
use proof::host::suite::{Choices, Suite};
use proof::protocol::mcp::json::Parsed;
use proof::protocol::mcp::{Breach, Catalogue, ConnectionReader, Greeting, Listener, Party, ToolCall, ToolResult};
use proof::protocol::model::{APIS, api_at};
use proof::verdict::evidence::bundle::{Bundle, read_events};
use proof::verdict::judge::Judge;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::json;

const SCRIPT_CASES: &str = include_str!("cases/script.yaml");

/// The events of real scenarios that pass, and that fail in every way.
static RECORDS: LazyLock<Vec<(String, Verdict, Vec<Event>)>> = LazyLock::new(|| {
    let of_suite = |suite: &str| {
        let project = Project::new(&suite.replace("timeout: 2s", "timeout: 300ms")).beside_test_host();
        project.proof("run --out e");
        let bundle = Bundle::open(&project.path("e")).unwrap();
        let events = |name: &str| bundle.events(name).unwrap().map(Result::unwrap).collect();
        bundle
            .result
            .scenarios
            .iter()
            .map(|scenario| (scenario.name.clone(), scenario.status, events(&scenario.name)))
            .collect::<Vec<_>>()
    };
    let others = [include_str!("cases/checks.yaml"), include_str!("cases/secrets.yaml")];
    [SCRIPT_CASES].into_iter().chain(others).flat_map(of_suite).collect()
});

/// The start of each record's events, as on disk.
static EVENT_FILES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let line = |event| serde_json::to_string(event).unwrap() + "\n";
    RECORDS.iter().map(|(_, _, events)| events.iter().take(200).map(line).collect()).collect()
});

fn passing_records() -> Vec<&'static (String, Verdict, Vec<Event>)> {
    let passing: Vec<_> = RECORDS.iter().filter(|(_, verdict, _)| *verdict == Verdict::Pass).collect();
    assert!(passing.len() >= 15);
    passing
}

/// Whether an event only describes the run. Every other one is evidence for a check.
fn is_incidental(event: &Event, all: &[Event]) -> bool {
    use EventKind::*;
    let EventKind::Start { outline } = &all[0].what else { panic!("no start") };
    let is_alone = |is_same: fn(&EventKind) -> bool| all.iter().filter(|other| is_same(&other.what)).count() == 1;
    let step = all[..event.seq as usize].iter().rev().find_map(|earlier| match earlier.what {
        StepBegan(id) => Some(outline.steps.get(id.step - 1)),
        StepEnded { .. } | StepSkipped { .. } => Some(None),
        _ => None,
    });
    let is_given_again = |own: usize| {
        let is_retry = |what: &EventKind| matches!(what, ModelRequest { kind: RequestKind::Retry, step, .. } if *step == Some(own));
        all.iter().any(|other| is_retry(&other.what))
    };
    match &event.what {
        // Either of the two shows that a final answer was given.
        ModelRequest { step: Some(own), .. }
            if outline.steps[own - 1].kind == StepKind::Say && is_given_again(*own) =>
        {
            true
        }
        // A call's step rests on the call, and not on the request that it answered.
        ModelRequest { kind, .. } => {
            *kind != RequestKind::Script || step.flatten().is_none_or(|step| step.parts[0].tool.is_some())
        }
        ToolsOffered { .. } => {
            outline.tools.is_none() && outline.own_tools.is_none()
                || !is_alone(|what| matches!(what, ToolsOffered { .. }))
        }
        // A call that must not run needs no report to the model, and has none from a server.
        CallReturned { part, .. } | ServerAnswered { part, .. } => {
            step.flatten().is_some_and(|step| step.parts[part.part].is_forbidden())
        }
        ServerCalled { fit, .. } => !matches!(fit, ScriptFit::Call(_)),
        // These can only fail a check.
        Outside(OutsideEvent::FileRead { .. } | OutsideEvent::Unseen { .. }) | Lookup { .. } => true,
        Outside(OutsideEvent::EntryLeft { .. }) => true,
        Outside(OutsideEvent::Request { .. }) => {
            outline.outside.inspection.as_ref().is_none_or(|it| it.requests.is_empty())
        }
        Outside(_) => outline.outside.secrets.is_empty() && !outline.outside.forbid_prompt_on_disk,
        Exec { .. } | Connect { .. } | UnixConnect { .. } | ServerListed { .. } | Surface(_) | FileLeft { .. } => true,
        RequestArrived { .. } | AnswerDelivered { .. } => true,
        OwnerDecided { .. } | SecretSeen { .. } | RuleBroken { refused: false, .. } => true,
        _ => false,
    }
}

/// The events are numbered again, so that only the checks can notice what is missing.
#[test]
fn removing_any_evidence_removes_the_pass() {
    let (mut removed, mut needless) = (0, Vec::new());
    for (name, _, events) in passing_records() {
        for gone in events.iter().filter(|event| !is_incidental(event, events)) {
            let rest = events
                .iter()
                .filter(|event| event.seq != gone.seq)
                .zip(0..)
                .map(|(event, seq)| Event { seq, ..event.clone() });
            if judge(name, rest) == Verdict::Pass {
                needless.push(format!("{name} passes without {gone:?}"));
            }
            removed += 1;
        }
    }
    assert!(needless.is_empty(), "{}", needless.join("\n"));
    assert!(removed > 300, "{removed}");
}

fn judge(name: &str, events: impl IntoIterator<Item = Event>) -> Verdict {
    let mut judge = Judge::new(name, proof::contract::FORMAT);
    events.into_iter().for_each(|event| judge.observe(&event));
    judge.finish().status
}

type Edits = Vec<(u8, Index, Index)>;

fn edits() -> impl Strategy<Value = Edits> {
    prop::collection::vec((0..4_u8, any::<Index>(), any::<Index>()), 1..4)
}

/// Drops, repeats or moves an item, or cuts the end off.
fn damage<T: Clone>(mut items: Vec<T>, edits: &Edits) -> Vec<T> {
    for (kind, from, to) in edits {
        let (from, to) = if items.is_empty() { break } else { (from.index(items.len()), to.index(items.len())) };
        match kind {
            0 => drop(items.remove(from)),
            1 => items.insert(to, items[from].clone()),
            2 => items.swap(from, to),
            _ => items.truncate(from),
        }
    }
    items
}

/// Damages a text word by word, which keeps much of its structure.
fn garble(text: &str, edits: &Edits) -> String {
    damage(text.split_inclusive([' ', '\n', ':', ',', '"', '{', '[']).collect(), edits).concat()
}

pub fn any_json() -> impl Strategy<Value = serde_json::Value> {
    let words = "id|method|params|result|error|content|tools|name|task|taskId|tools/call|tools/list|tasks/get|messages|input|role|type|text|call_id\
        |contents|parts|functionCall|functionResponse|tool_calls|function|structuredContent|required|object";
    let words = prop::sample::select(Vec::from_iter(words.split('|')));
    let leaf = prop_oneof![
        words.clone().prop_map(serde_json::Value::from),
        (0..2).prop_map(Into::into),
        Just(serde_json::Value::Null)
    ];
    let any = leaf.prop_recursive(4, 40, 6, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Into::into),
            prop::collection::vec((words.clone(), inner), 0..6).prop_map(serde_json::Value::from_iter)
        ]
    });
    // Chance alone almost never nests the right keys.
    let shaped = (0..4, any.clone(), any.clone()).prop_map(|(shape, first, second)| match shape {
        0 => json!({ "contents": [{ "role": "model", "parts": [first, { "functionCall": second }] }] }),
        1 => json!({ "messages": [{ "role": "assistant", "content": first, "tool_calls": [second] }] }),
        2 => json!({ "content": [], "structuredContent": first }),
        _ => json!({ "type": "object", "required": ["name", first], "properties": { "name": second } }),
    });
    prop_oneof![3 => any, 1 => shaped]
}

fn samples_of_any_json(count: usize) -> Vec<serde_json::Value> {
    let (strategy, mut runner) = (any_json(), TestRunner::deterministic());
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

/// Counts the results that did not fit this output schema.
struct Misfits(Cell<usize>, serde_json::Value);

impl Listener for Misfits {
    fn progressed(&self, _: Option<&Self::Ticket>) {}
    fn cancelled(&self, _: &Self::Ticket) {}
    type Ticket = ();

    fn introduced(&self, _: &serde_json::Value) {}
    fn refused(&self, _: Greeting, _: &serde_json::Value) {}
    fn listed(&self, _: Catalogue, _: &[serde_json::Value]) {}
    fn turned_away(&self, (): (), _: &str) {}
    fn called(&self, _: ToolCall, _: &serde_json::Value) {}
    fn answered(&self, (): (), _: Option<ToolResult>) {}
    fn became_task(&self, _: &str, (): ()) {}

    fn breached(&self, breach: Breach) {
        self.0.update(|count| count + usize::from(breach.problem.contains("does not fit")));
    }

    fn take_task(&self, _: &str) -> Option<()> {
        None
    }

    fn output_schema(&self, (): &()) -> Option<serde_json::Value> {
        Some(self.1.clone())
    }
}

#[test]
fn any_json_reaches_the_check_of_output_schemas() {
    let misfits = |pair: &[serde_json::Value]| {
        let mut reader = ConnectionReader::new(Misfits(Cell::new(0), pair[0].clone()));
        let parsed = |value| Parsed { value, ..Parsed::default() };
        reader.read(Party::Client, &parsed(json!({ "id": 1, "method": "tools/call" })));
        reader.read(Party::Server, &parsed(json!({ "id": 1, "result": pair[1] })));
        reader.listener.0.get()
    };
    assert!(samples_of_any_json(3000).windows(2).map(misfits).sum::<usize>() >= 3);
}

#[test]
fn any_json_reaches_the_readers_of_calls() {
    for path in ["/v1/models/m:generateContent", "/v1/chat/completions"] {
        let reads_call = |body: &&serde_json::Value| {
            api_at(path).unwrap().read(path, body).messages.iter().any(|message| !message.arguments.is_empty())
        };
        assert!(samples_of_any_json(1000).iter().filter(reads_call).count() >= 10, "{path}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_events_never_pass(record in any::<Index>(), edits in edits()) {
        // One that fails anyway would show nothing.
        let (name, verdict, events) = *record.get(&passing_records());
        let damaged = damage(events.clone(), &edits);
        let expected = if damaged == *events { *verdict } else { Verdict::Fail };
        prop_assert_eq!(judge(name, damaged), expected);
    }

    #[test]
    fn the_event_reader_and_the_judge_never_panic(record in any::<Index>(), edits in edits()) {
        let (name, _, events) = record.get(&RECORDS);
        let read: Vec<Event> = read_events(garble(record.get::<String>(&EVENT_FILES), &edits).as_bytes()).flatten().collect();
        let is_whole = read.len() == events.len();
        prop_assert!(judge(name, read) == Verdict::Fail || is_whole);
    }

    #[test]
    fn the_suite_reader_never_panics(edits in edits()) {
        let start: String = SCRIPT_CASES.split_inclusive('\n').take(36).collect();
        match Suite::from_text("suite", "suite".as_ref(), garble(&start, &edits), &Choices::default()) {
            Ok(suite) => prop_assert!(!suite.selected.is_empty()),
            Err(mistake) => prop_assert!(!mistake.to_string().is_empty()),
        }
    }

    #[test]
    fn the_model_readers_never_panic(body in any_json()) {
        for api in APIS {
            api.read("/v1/models/m:generateContent", &body);
            let breaches = api.breaches(&body);
            let has_no_messages = body["contents"].is_null() && body["messages"].as_array().is_none_or(Vec::is_empty);
            let needs_messages = !api.completes_at("/responses") && !api.completes_at("/api/chat");
            prop_assert!(!(has_no_messages && needs_messages) || breaches.iter().any(|breach| breach.rule.starts_with("there must be")));
        }
    }
}
