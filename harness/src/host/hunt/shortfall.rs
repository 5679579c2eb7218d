//! When an exploration has tried too little to pass, although it found nothing new.

use crate::contract::{Code, Coverage, Exploration, Finding, PLAIN_ENTRY, Untried};
use crate::host::runner::Options;

const MORE_TIME: &str = "raise --budget or --jobs, or split the run with --shard";

pub fn shortfall(exploration: &Exploration, options: &Options) -> Option<Finding> {
    let modes = || exploration.coverage.values();
    let failure = |code, message: &str, help: &str| Some(Finding::new(code, message).help(help));
    if modes().any(|own| own.untried.get(PLAIN_ENTRY) == Some(&Untried::Undecided)) {
        let message = "the plain conversation went wrong, but not in the same way twice";
        return failure(Code::CheckNotEvaluated, message, "--transcript shows what happened");
    }
    if modes().all(|own| own.untried.contains_key(PLAIN_ENTRY)) {
        return failure(Code::Timeout, "the budget ran out before the plain conversation was done", MORE_TIME);
    }
    let mut tools = exploration.servers.iter().flat_map(|server| &server.tools).peekable();
    if tools.peek().is_some() && tools.all(|tool| !tool.is_tried) && modes().any(Coverage::has_run_out_of_time) {
        return failure(Code::Timeout, "the budget ran out before any tool was tried", MORE_TIME);
    }
    let has_only_plain = |own: &Coverage| own.untried.is_empty() && own.tried().all(|entry| entry == PLAIN_ENTRY);
    let has_chosen_others = !exploration.only.is_empty() && exploration.only.iter().all(|name| name != PLAIN_ENTRY);
    if has_chosen_others && options.shard.is_none() && modes().all(has_only_plain) {
        let message = "none of the chosen entries applies to this agent";
        return failure(Code::CheckNotEvaluated, message, "check their `apis`, or add --dialects");
    }
    options.baseline.as_ref()?;
    if !exploration.has_finished_depth_1() {
        let message = "the budget ran out before every entry was tried, and a gate must not pass on less";
        return failure(Code::Timeout, message, MORE_TIME);
    }
    let is_blocked = |own: &Coverage| own.untried.values().any(|why| *why == Untried::Blocked);
    if modes().all(|own| own.tried().all(|entry| entry == PLAIN_ENTRY) && is_blocked(own)) {
        let message = "the agent does not get through the plain conversation, so nothing else was tried";
        return failure(Code::CheckNotEvaluated, message, "mend the agent or its profile, and make a new baseline");
    }
    None
}
