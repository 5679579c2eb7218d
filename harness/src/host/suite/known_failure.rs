//! The keys `known_failure` and `reason`.

use super::located::Located;
use super::node::{Entry, Node};
use super::source::Mistake;
use crate::contract::{Code, KnownFailure, Outline, Step};
use crate::verdict::judge::{self, ConversationName};

/// The codes with which a step's own checks fail.
const STEP_CODES: [Code; 5] =
    [Code::ToolNotOffered, Code::ToolNotCalled, Code::ToolUnexpectedCall, Code::ApprovalNotAsked, Code::Expectation];

/// `known_failure: {code, reason}` means the same as the two keys side by side.
pub fn spread(scenario: &mut Node) {
    let Some(known) = scenario.get_mut("known_failure") else { return };
    let reason = known.take("reason");
    if let [Entry { key, value, .. }] = known.entries()
        && ["code", "check"].contains(&key.as_str())
    {
        *known = value.clone();
    }
    reason.into_iter().for_each(|reason| scenario.merge_entry(reason));
}

pub fn lower(
    names: &Located<Vec<String>>,
    reason: &Located<Option<String>>,
    outline: &Outline,
) -> Result<Vec<KnownFailure>, Mistake> {
    reason.require(reason.is_none() || !names.is_empty(), "`reason` explains a `known_failure`, and there is none")?;
    let one = |name: &String| match serde_json::from_value::<Code>(name.as_str().into()) {
        Ok(code) if !code.may_be_known() => {
            Err(names.mistake(format!("`{code}` is not the subject's doing, so it cannot be declared known")))
        }
        Ok(code) => Ok(KnownFailure { code: Some(code), check: None, reason: reason.get() }),
        Err(_) => {
            let checks = judge::waivable_checks(outline);
            if checks.contains(name) {
                return Ok(KnownFailure { code: None, check: Some(name.clone()), reason: reason.get() });
            }
            let mistake = names.mistake(format!("`{name}` is neither a failure code nor a check of this scenario"));
            Err(mistake.suggest(name, checks.into_iter().chain(STEP_CODES.map(|code| code.to_string()))))
        }
    };
    names.iter().map(one).collect()
}

pub fn first_step(known_from: &Located<Option<usize>>, outline: &Outline) -> Result<Option<usize>, Mistake> {
    let Some(step) = **known_from else { return Ok(None) };
    known_from
        .require(!outline.known_failures.is_empty(), "`known_from` limits a `known_failure`, and there is none")?;
    known_from.require((1..=outline.steps.len()).contains(&step), &format!("the scenario has no step {step}"))?;
    Ok(Some(step))
}

/// Whether a known failure covers the last step that answers the model; only the judge knows if it then happened.
/// Never if `model.unscripted` is known too, as that suite wants a request after the last step to be refused.
pub fn may_waive_last_answer(known: &[KnownFailure], conversation: ConversationName, steps: &[Step]) -> bool {
    let Some(last) = steps.iter().rposition(|step| step.kind.answers_model()) else { return false };
    let own_checks = format!("{conversation}step.{}.", last + 1);
    let covers_step = |known: &KnownFailure| {
        known.code.is_some_and(|code| STEP_CODES.contains(&code))
            || known.check.as_ref().is_some_and(|check| check.starts_with(&own_checks))
    };
    known.iter().any(covers_step) && !known.iter().any(|known| known.code == Some(Code::ModelUnscripted))
}
