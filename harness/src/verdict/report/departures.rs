//! How a run departs from its snapshot, as the lines of a diff. These hold content, so they are never evidence.

use super::word_diff::{self, Edit, Line};
use super::{counted, cut, inline, scenario_list};
use crate::verdict::snapshot::{Departures, Difference};

const MAX_DIFFERENCES: usize = 40;
const MAX_LINES: usize = 30;
const MAX_PIECES: usize = 40;
const MAX_PIECE_CHARS: usize = 400;

/// `paint` gives colour to what was removed or added.
pub fn diff(departures: &Departures, paint: fn(Edit, String) -> String) -> String {
    let mut text = String::new();
    for difference in departures.differences.iter().take(MAX_DIFFERENCES) {
        text += &heading(difference);
        let [old, new] = [&difference.old, &difference.new].map(|side| side.as_deref().unwrap_or_default());
        let lines = word_diff::lines(old, new);
        text.extend(lines.iter().take(MAX_LINES).map(|line| shown(line, paint)));
        if lines.len() > MAX_LINES {
            text += &format!("  … and {}\n", counted(lines.len() - MAX_LINES, "more line"));
        }
    }
    if departures.differences.len() > MAX_DIFFERENCES {
        text += &format!("@@ and {} @@\n", counted(departures.differences.len() - MAX_DIFFERENCES, "more change"));
    }
    text
}

fn heading(difference: &Difference) -> String {
    let change = match (&difference.old, &difference.new) {
        (None, _) => "new",
        (_, None) => "gone",
        _ => "changed",
    };
    format!("@@ {}: {change} in {} @@\n", safe(&difference.name), scenario_list(&difference.scenarios))
}

fn safe(text: &str) -> String {
    cut(&inline(text), MAX_PIECE_CHARS)
}

fn shown(line: &Line, paint: fn(Edit, String) -> String) -> String {
    let piece = |(edit, text): &(Edit, String)| match edit {
        Edit::Kept => safe(text),
        Edit::Removed => paint(*edit, format!("[-{}-]", safe(text))),
        Edit::Added => paint(*edit, format!("{{+{}+}}", safe(text))),
    };
    let text = match line {
        Line::Whole(Edit::Kept, text) => format!("  {}", safe(text)),
        Line::Whole(Edit::Removed, text) => paint(Edit::Removed, format!("- {}", safe(text))),
        Line::Whole(Edit::Added, text) => paint(Edit::Added, format!("+ {}", safe(text))),
        Line::Reworded(pieces) => {
            let rest = if pieces.len() > MAX_PIECES { " … and more" } else { "" };
            format!("! {}{rest}", pieces.iter().take(MAX_PIECES).map(piece).collect::<String>())
        }
    };
    format!("{}\n", text.trim_end())
}
