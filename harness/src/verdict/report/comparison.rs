//! A comparison in words.

use super::{counted, inline, scenario_list};
use crate::contract::{Comparison, Direction};

pub fn conclusion(comparison: &Comparison) -> String {
    let regressions = comparison.changes.iter().filter(|change| change.regression).count();
    match (comparison.changes.len(), regressions) {
        (0, _) => "no change".to_owned(),
        (changes, 0) => format!("{}, no regression", counted(changes, "change")),
        (changes, _) => format!("{}, {}", counted(changes, "change"), counted(regressions, "regression")),
    }
}

pub fn text(comparison: &Comparison) -> String {
    let mut text: String = comparison.caveats.iter().map(|caveat| format!("note: {}\n", inline(caveat))).collect();
    for change in &comparison.changes {
        let sign = match change.direction {
            Direction::Added => '+',
            Direction::Removed => '-',
            Direction::Changed => '~',
        };
        let place = Some(scenario_list(&change.scenarios))
            .filter(|names| !names.is_empty())
            .map(|names| format!("  in {names}"));
        let mark = if change.regression { "  REGRESSION" } else { "" };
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
