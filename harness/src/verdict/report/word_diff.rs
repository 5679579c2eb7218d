//! The difference between two texts, word by word, with little around it.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, TextDiff};

/// After this long, the diff is still right, but may not be the shortest.
const EFFORT: Duration = Duration::from_millis(200);
/// Two lines that share less than this are shown whole, one below the other.
const MIN_LIKENESS: f32 = 0.4;
/// How far ahead an old line's new form is looked for.
const LOOK_AHEAD: usize = 12;
const CONTEXT_WORDS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    Kept,
    Removed,
    Added,
}

#[derive(Debug, PartialEq)]
pub enum Line {
    Whole(Edit, String),
    Reworded(Vec<(Edit, String)>),
}

/// The lines that changed, each below the less indented lines that it belongs to.
pub fn lines(old: &str, new: &str) -> Vec<Line> {
    let (old, new): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    let deadline = Instant::now() + EFFORT;
    let diff = TextDiff::configure().algorithm(Algorithm::Patience).deadline(deadline).diff_slices(&old, &new);
    let (mut lines, mut shown_until) = (Vec::new(), 0);
    for operation in diff.ops().iter().filter(|operation| operation.tag() != DiffTag::Equal) {
        let (removed, added) = (&old[operation.old_range()], &new[operation.new_range()]);
        let first = removed.iter().chain(added).find(|line| !line.is_empty());
        lines.extend(parents(&old[shown_until..operation.old_range().start], first.map_or(0, |line| indent(line))));
        lines.extend(paired(removed, added, deadline));
        shown_until = operation.old_range().end;
    }
    lines
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn parents(above: &[&str], mut depth: usize) -> Vec<Line> {
    let mut parents = Vec::new();
    for line in above.iter().rev().filter(|line| !line.is_empty()) {
        if indent(line) < depth {
            depth = indent(line);
            parents.push(Line::Whole(Edit::Kept, shortened(line, true, false)));
        }
    }
    parents.reverse();
    parents
}

fn paired(removed: &[&str], mut added: &[&str], deadline: Instant) -> Vec<Line> {
    let whole = |edit: Edit, line: &str| Line::Whole(edit, line.to_owned());
    let mut lines = Vec::new();
    for old in removed {
        let mut candidates = added.iter().take(LOOK_AHEAD).enumerate();
        match candidates.find_map(|(index, new)| Some((index, reworded(old, new, deadline)?))) {
            Some((index, line)) => {
                lines.extend(added[..index].iter().map(|new| whole(Edit::Added, new)));
                lines.push(line);
                added = &added[index + 1..];
            }
            None => lines.push(whole(Edit::Removed, old)),
        }
    }
    lines.extend(added.iter().map(|new| whole(Edit::Added, new)));
    lines
}

/// Nothing, if the lines have too little in common.
fn reworded(old: &str, new: &str, deadline: Instant) -> Option<Line> {
    if Instant::now() > deadline {
        return None;
    }
    let diff = TextDiff::configure().deadline(deadline).diff_words(old, new);
    let (mut pieces, mut removed, mut added, mut shared) = (Vec::new(), String::new(), String::new(), 0);
    for (index, operation) in diff.ops().iter().enumerate() {
        let before = diff.old_slices()[operation.old_range()].concat();
        // A space between two changed words is part of one change.
        let is_gap = before.trim().is_empty() && index > 0 && index + 1 < diff.ops().len();
        if operation.tag() == DiffTag::Equal && !is_gap {
            shared += before.trim().len();
            pieces.extend([(Edit::Removed, std::mem::take(&mut removed)), (Edit::Added, std::mem::take(&mut added))]);
            pieces.push((Edit::Kept, shortened(&before, index > 0, index + 1 < diff.ops().len())));
        } else {
            removed += &before;
            added += &diff.new_slices()[operation.new_range()].concat();
        }
    }
    pieces.extend([(Edit::Removed, removed), (Edit::Added, added)]);
    pieces.retain(|(_, text)| !text.is_empty());
    let shorter = old.trim().len().min(new.trim().len());
    (shared > 0 && shared as f32 >= MIN_LIKENESS * shorter as f32).then_some(Line::Reworded(pieces))
}

/// Unchanged text, cut down to the words at the ends that are wanted.
fn shortened(text: &str, keeps_start: bool, keeps_end: bool) -> String {
    let body = text.trim_start();
    let words: Vec<&str> = body.split(' ').collect();
    if words.len() <= 2 * CONTEXT_WORDS + 2 {
        return text.to_owned();
    }
    let start = if keeps_start { words[..CONTEXT_WORDS].join(" ") + " " } else { String::new() };
    let end = if keeps_end { format!(" {}", words[words.len() - CONTEXT_WORDS..].join(" ")) } else { String::new() };
    format!("{}{start}…{end}", &text[..indent(text)])
}
