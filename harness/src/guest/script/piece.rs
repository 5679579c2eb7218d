//! One text of a result, and whether it is in what the model was told, as a whole or in part.

use std::collections::HashMap;

use serde_json::Value;

use super::unwrapping::unwrapped;
use super::words::Words;

/// Of a text that was cut, this much of its beginning or end counts.
const EDGE_CHARS: usize = 10;
/// From its middle it takes more, as common words could pass for it.
const MIDDLE_CHARS: usize = 24;
/// Fewer letters of a word that was cut could be the beginning or the end of any other.
const STUMP_CHARS: usize = 4;
/// Only this much of a large result is compared at each end.
const MAX_COMPARED_BYTES: usize = 64 << 10;
const MAX_COMPARED_VALUES: usize = 1024;

/// A large text without its middle.
pub fn both_ends(text: &str) -> String {
    if text.len() <= 2 * MAX_COMPARED_BYTES {
        return text.to_owned();
    }
    let (head, tail) =
        (text.floor_char_boundary(MAX_COMPARED_BYTES), text.ceil_char_boundary(text.len() - MAX_COMPARED_BYTES));
    format!("{} {}", &text[..head], &text[tail..])
}

/// What the model was told, in each form that unescaping gives.
pub struct Heard {
    texts: Vec<String>,
    pub words: Vec<Words>,
}

impl Heard {
    pub fn new(text: &str) -> Self {
        let texts: Vec<String> = unwrapped(text).collect();
        Self { words: texts.iter().map(|form| Words::of(form)).collect(), texts }
    }

    /// With every escape undone, as a piece's words are.
    pub fn plainest(&self) -> &Words {
        &self.words[self.words.len() - 1]
    }
}

/// One text of a result, or its structured content.
#[derive(Clone, PartialEq)]
pub struct Piece {
    /// The text with its punctuation and its case, to tell it from another that has the same words.
    spelling: String,
    pub words: Words,
    /// The values in it, if it is JSON, which an agent may write out in any order or format.
    values: Vec<Leaf>,
}

#[derive(Clone, PartialEq)]
struct Leaf {
    /// An item of a list has none.
    key: Option<Words>,
    value: Words,
    /// It is somewhere in a list, so that no writer of JSON may change its place.
    is_listed: bool,
}

fn add_leaves(value: &Value, key: Option<&str>, is_listed: bool, leaves: &mut Vec<Leaf>) {
    match value {
        _ if leaves.len() >= MAX_COMPARED_VALUES => {}
        Value::Null => {}
        Value::Array(items) => items.iter().for_each(|item| add_leaves(item, None, true, leaves)),
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| add_leaves(member, Some(key), is_listed, leaves))
        }
        leaf => {
            let value = leaf
                .as_str()
                .map_or_else(|| Words::of(&leaf.to_string()), |text| Words::of_unescaped(&both_ends(text)));
            leaves.extend((!value.is_empty()).then(|| Leaf { key: key.map(Words::of), value, is_listed }));
        }
    }
}

/// Without what differs between writers of JSON: spaces, the kind of quote, and how a number is written.
fn spelling(text: &str) -> String {
    let is_kept = |character: &char| !character.is_whitespace() && !"\"'\\".contains(*character);
    text.chars().filter(is_kept).collect::<String>().replace(".0", "")
}

/// A fragment of a text's words, less a short stump at one end that is not a word of its own in what was heard.
fn without_stump(fragment: &str, is_heard: impl Fn(&str) -> bool) -> &str {
    let is_short = |stump: &str| stump.chars().count() < STUMP_CHARS;
    match (fragment.split_once(' '), fragment.rsplit_once(' ')) {
        (Some((stump, _)), _) if !stump.is_empty() && is_short(stump) && !is_heard(&format!(" {fragment}")) => {
            &fragment[stump.len()..]
        }
        (_, Some((_, stump))) if !stump.is_empty() && is_short(stump) && !is_heard(&format!("{fragment} ")) => {
            &fragment[..fragment.len() - stump.len()]
        }
        _ => fragment,
    }
}

impl Piece {
    pub fn of_text(text: &str) -> Self {
        Self::new(text, serde_json::from_str(text).ok().as_ref())
    }

    /// Of a large text it has only the ends.
    pub fn of_result(text: &str) -> Self {
        Self::new(&both_ends(text), serde_json::from_str(text).ok().as_ref())
    }

    /// Nothing, if it holds no value.
    pub fn of_structure(structured: &Value) -> Option<Self> {
        Some(Self::new(&structured.to_string(), Some(structured))).filter(|piece| !piece.values.is_empty())
    }

    fn new(text: &str, json: Option<&Value>) -> Self {
        let mut values = Vec::new();
        json.inspect(|json| add_leaves(json, None, false, &mut values));
        let plain = unwrapped(text).last().unwrap_or_default();
        let words = Words::of(&plain);
        Self { spelling: if words.is_empty() { text.trim().to_owned() } else { spelling(&plain) }, words, values }
    }

    /// Whether all that it says is in the other too.
    pub fn is_within(&self, other: &Self) -> bool {
        if self.words.is_empty() { self.spelling == other.spelling } else { other.words.holds(&self.words) }
    }

    /// `rivals` are the texts that could pass for it.
    pub fn is_whole_in(&self, heard: &Heard, rivals: &[&Words]) -> bool {
        if self.words.is_empty() {
            return heard.texts.iter().any(|form| form.contains(&self.spelling));
        }
        heard.words.iter().any(|told| told.holds(&self.words) || self.has_values_in(told, rivals))
    }

    /// Where a rival has the same values, only their keys and their order tell the two apart.
    fn has_values_in(&self, told: &Words, rivals: &[&Words]) -> bool {
        let has_all = |text: &Words| self.values.iter().all(|leaf| text.holds(&leaf.value));
        if self.values.is_empty() || !has_all(told) {
            return false;
        }
        // What is left to search, for each key of a list's members and for the values without a key.
        let mut rests: HashMap<&str, &str> = HashMap::new();
        let mut comes_next = |key, wanted: &Words| {
            let rest = rests.entry(key).or_insert(told.as_str());
            rest.find(wanted.as_str()).map(|start| *rest = &rest[start + wanted.as_str().len() - 1..]).is_some()
        };
        !rivals.iter().any(|rival| has_all(rival))
            || self.values.iter().all(|leaf| match leaf.key.as_ref().filter(|key| told.holds(key)) {
                Some(key) if leaf.is_listed => comes_next(key.as_str(), &key.followed_by(&leaf.value)),
                Some(key) => told.holds(&key.followed_by(&leaf.value)),
                None => comes_next("", &leaf.value),
            })
    }

    /// Whether what looks like this piece is really the rival, as `ok` is in `not ok`.
    pub fn is_displaced_by(&self, rival: &Self, heard: &Heard) -> bool {
        let told = heard.plainest();
        if self.words == rival.words {
            let is_spelt = |piece: &Self| heard.texts.iter().any(|form| spelling(form).contains(&piece.spelling));
            return self.spelling != rival.spelling && is_spelt(rival) && !is_spelt(self);
        }
        if self.words.is_empty() || !told.holds(&rival.words) && !rival.has_values_in(told, &[&self.words]) {
            return false;
        }
        let [own, rivals, heard_words] = [&self.words, &rival.words, told].map(Words::tally);
        let times = |tally: &HashMap<&str, usize>, word: &str| tally.get(word).copied().unwrap_or(0);
        if own == rivals {
            return !told.holds(&self.words) && self.has_other_order_than(rival, told);
        }
        // Where all of this piece is there, a key of the rival's may as well be the agent's wrapping.
        let is_all_there = own.iter().all(|(word, count)| times(&heard_words, word) >= *count);
        let may_tell = |word: &str| {
            !is_all_there
                || rival.values.is_empty()
                || rival.values.iter().any(|leaf| leaf.value.each().any(|own| own == word))
        };
        let shows_rival = (rivals.iter())
            .any(|(word, count)| *count > times(&own, word) && times(&heard_words, word) >= *count && may_tell(word));
        // An agent may send a result twice, as text and as structure.
        let copies = rivals.iter().map(|(word, count)| times(&heard_words, word) / count).filter(|n| *n > 0).min();
        let surplus = |word| times(&heard_words, word).saturating_sub(copies.unwrap_or(1) * times(&rivals, word));
        let shows_own = own.iter().any(|(word, count)| *count > times(&rivals, word) && surplus(word) > 0)
            || own.iter().all(|(word, count)| surplus(word) >= *count);
        shows_rival && !shows_own
    }

    /// For a rival with the same words, which is in what was told.
    fn has_other_order_than(&self, rival: &Self, told: &Words) -> bool {
        // The members of an object may come in any order.
        let is_free = |leaf: &Leaf| {
            !leaf.is_listed && rival.values.contains(leaf) && leaf.key.iter().any(|key| self.words.count(key) == 1)
        };
        let is_same_object = !self.values.is_empty() && self.values.iter().all(is_free);
        !is_same_object && (told.holds(&rival.words) || !self.has_values_in(told, &[&rival.words]))
    }

    pub fn is_partly_in(&self, heard: &Heard, rivals: &[&Words]) -> bool {
        let is_own = |fragment: &&str| !rivals.iter().any(|rival| rival.as_str().contains(fragment));
        let is_heard = |fragment: &str| heard.words.iter().any(|told| told.as_str().contains(fragment));
        let mut middles = Vec::new();
        for text in [&self.words].into_iter().chain(self.values.iter().map(|leaf| &leaf.value)).map(Words::as_str) {
            let cuts: Vec<usize> = text.char_indices().map(|(start, _)| start).chain([text.len()]).collect();
            if cuts.len() <= EDGE_CHARS + 2 {
                continue;
            }
            // The longest beginning and end that were heard. Each has a space at its outer edge.
            let (for_start, for_end) = (&cuts[EDGE_CHARS + 1..], &cuts[..cuts.len() - EDGE_CHARS - 1]);
            let start =
                for_start[..for_start.partition_point(|cut| is_heard(&text[..*cut]))].last().map(|cut| &text[..*cut]);
            let end = for_end.get(for_end.partition_point(|cut| !is_heard(&text[*cut..]))).map(|cut| &text[*cut..]);
            if [start, end].into_iter().flatten().any(|edge| is_own(&without_stump(edge, is_heard))) {
                return true;
            }
            let windows = cuts.windows(MIDDLE_CHARS + 1).step_by(MIDDLE_CHARS / 2);
            middles.extend(windows.map(|window| &text[window[0]..window[MIDDLE_CHARS]]));
        }
        let Ok(finder) = aho_corasick::AhoCorasick::new(&middles) else { return false };
        let found = heard.words.iter().flat_map(|told| finder.find_iter(told.as_str()));
        found.map(|found| middles[found.pattern().as_usize()]).take(MAX_COMPARED_VALUES).any(|middle| is_own(&middle))
    }
}
