//! Which scenarios `--only`, `--skip` and `--shard` leave.

use super::cases::Case;
use super::choices::{Choices, fits_name};
use super::source::Mistake;
use crate::contract::{NotApplicable, Shard};

pub fn select(mut cases: Vec<Case>, not_applicable: &[NotApplicable], choices: &Choices) -> Result<Vec<Case>, Mistake> {
    let names = cases.iter().map(|case| &case.outline.scenario).chain(not_applicable.iter().map(|left| &left.name));
    if let Some(unknown) =
        choices.only.iter().chain(&choices.skip).find(|pattern| !names.clone().any(|name| fits_name(pattern, name)))
    {
        return Err(Mistake::new(format!("the suite has no scenario `{unknown}`")).suggest(unknown, names));
    }
    cases.retain(|case| choices.selects(&case.outline.scenario));
    match not_applicable.iter().find(|left| choices.selects(&left.name)) {
        Some(NotApplicable { name, reason }) if cases.is_empty() => {
            let mistake = Mistake::new(format!("no scenario applies to this agent; for {name}, {reason}"));
            Err(mistake.help("choose another agent with --agent, or add what is missing to its profile"))
        }
        None if cases.is_empty() => Err(Mistake::new("--skip leaves no scenario to run")),
        _ => Ok(cases),
    }
}

pub fn shard(cases: Vec<Case>, shard: Option<Shard>) -> Result<Vec<Case>, Mistake> {
    let Some(Shard { index, count }) = shard else { return Ok(cases) };
    if index > cases.len() {
        let mistake = Mistake::new(format!("shard {index}/{count} has no scenario"));
        return Err(mistake.help(format!("use at most {} shards", cases.len())));
    }
    Ok(cases.into_iter().skip(index - 1).step_by(count).collect())
}
