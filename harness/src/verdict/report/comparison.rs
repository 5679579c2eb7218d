//! A comparison in words.

use super::{counted, inline, scenario_list};
use crate::contract::{Comparison, Direction};

pub fn conclusion(comparison: &Comparison) -> String {
    let regressions = comparison.changes.iter().filter(|change| change.regression).count();
    let fixes = comparison.changes.iter().filter(|change| change.is_fix()).count();
    let fixed = if fixes > 0 { format!(", {} fixed", counted(fixes, "finding")) } else { String::new() };
    match (comparison.changes.len(), regressions) {
        (0, _) => "no change".to_owned(),
        (changes, 0) => format!("{}, no regression{fixed}", counted(changes, "change")),
        (changes, _) => format!("{}, {}{fixed}", counted(changes, "change"), counted(regressions, "regression")),
    }
}

/// What the changes do not say.
pub fn notes(comparison: &Comparison) -> Vec<String> {
    let ids = comparison.undecided_findings.join(", ");
    let undecided =
        (!ids.is_empty()).then(|| format!("not seen again, but not tried in a way that shows a fix: {ids}"));
    comparison.caveats.iter().cloned().chain(undecided).collect()
}

pub fn text(comparison: &Comparison) -> String {
    let mut text: String = notes(comparison).iter().map(|note| format!("note: {}\n", inline(note))).collect();
    for change in &comparison.changes {
        let sign = match change.direction {
            Direction::Added => '+',
            Direction::Removed => '-',
            Direction::Changed => '~',
        };
        let place = Some(scenario_list(&change.scenarios))
            .filter(|names| !names.is_empty())
            .map(|names| format!("  in {names}"));
        let mark = if change.regression {
            "  REGRESSION"
        } else if change.is_fix() {
            "  FIXED"
        } else {
            ""
        };
        text += &inline(&format!(
            "{sign} {:<9}{}{}{mark}",
            change.topic.to_string(),
            change.description(),
            place.unwrap_or_default()
        ));
        text.push('\n');
    }
    text + &conclusion(comparison) + "\n"
}
