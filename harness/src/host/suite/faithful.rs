//! The key `expect.faithful`: which laws a scenario is held to.

use std::collections::BTreeSet;
use std::str::FromStr;

use serde::Deserialize;
use serde_json::Value;

use super::located::Located;
use super::source::Mistake;
use super::values;
use crate::contract::{Action, Call, Law, Step, StepKind, textual};

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub enum Faithful {
    /// `true` is every law that the script gives something to judge.
    All(bool),
    One(Law),
}

textual!(Faithful, { "anyOf": [{ "type": "boolean" }, Law::json_schema(&mut Default::default())] });

impl FromStr for Faithful {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let law = Law::ALL.into_iter().find(|law| law.to_string() == text).map(Self::One);
        let names = Law::ALL.map(|law| law.to_string()).join(", ");
        let all = text.to_lowercase().parse().ok().map(Self::All);
        all.or(law).ok_or_else(|| format!("`faithful` is true or a list of laws, and `{text}` is none of: {names}"))
    }
}

/// `others` are the steps of the conversations beside the main one.
pub fn lower(written: &Located<Vec<Faithful>>, main: &[Step], others: &[&Step]) -> Result<BTreeSet<Law>, Mistake> {
    values::not_empty(written, written.len())?;
    let all: Vec<&Step> = main.iter().chain(others.iter().copied()).collect();
    let laws_of = |faithful: &Faithful| match *faithful {
        Faithful::All(is_on) => Law::ALL.into_iter().filter(|law| is_on && has_subject(*law, main, &all)).collect(),
        Faithful::One(law) => vec![law],
    };
    let laws: BTreeSet<Law> = written.iter().flat_map(laws_of).collect();
    let is_off = written.iter().all(|faithful| matches!(faithful, Faithful::All(false)));
    written.require(is_off || !laws.is_empty(), "no step answers the model, so no law has anything to judge")?;
    Ok(laws)
}

/// Whether the script gives a law something to judge.
fn has_subject(law: Law, main: &[Step], all: &[&Step]) -> bool {
    let calls =
        || all.iter().flat_map(|step| if let Action::Calls { calls, .. } = &step.action { &calls[..] } else { &[] });
    let answered = || calls().filter(|call| call.has_server_result());
    let mut answers =
        main.iter().map(|step| step.kind).filter(|kind| kind.answers_model() && *kind != StepKind::Signal);
    match law {
        Law::Prompt => {
            let mut kinds = main.iter().map(|step| step.kind);
            kinds.find(|kind| kind.needs_request() || *kind == StepKind::Type).is_some_and(StepKind::needs_request)
        }
        Law::Schema | Law::Arguments => answered().next().is_some(),
        Law::Result => answered().any(|call| scripted_parts(call).is_none_or(|parts| parts.iter().any(is_readable))),
        Law::Structure => answered().any(is_only_structure),
        Law::History => calls().any(|call| !call.is_forbidden()),
        Law::Answer => answers.next_back() == Some(StepKind::Say),
        Law::Whole => answers.any(|kind| kind == StepKind::Fault),
        Law::Survives => answers.next().is_some(),
    }
}

/// The parts of a call's `result`, if that is a whole MCP result.
fn scripted_parts(call: &Call) -> Option<&[Value]> {
    let result = call.scripted_result.as_ref()?;
    match result {
        Value::String(text) => text.trim().is_empty().then_some(&[]),
        _ if result.get("error").is_some() => None,
        _ => Some(result["content"].as_array().map_or(&[], Vec::as_slice)),
    }
}

fn is_readable(part: &Value) -> bool {
    [&part["text"], &part["resource"]["text"], &part["uri"]]
        .iter()
        .any(|own| own.as_str().is_some_and(|text| !text.trim().is_empty()))
}

fn is_only_structure(call: &Call) -> bool {
    let structured = call.scripted_result.as_ref().map_or(&Value::Null, |result| &result["structuredContent"]);
    let has_value = structured.as_object().map_or(!structured.is_null(), |members| !members.is_empty());
    has_value && scripted_parts(call).is_some_and(|parts| !parts.iter().any(is_readable))
}
