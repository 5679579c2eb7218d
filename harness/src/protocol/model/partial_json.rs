//! Finds the members of a JSON object in a text that may break off.

use std::ops::Range;

use serde::de::{DeserializeOwned, IgnoredAny};

/// Each whole member's name, and where its value is in the text.
pub fn members(text: &str) -> Vec<(String, Range<usize>)> {
    let (mut members, mut place) = (Vec::new(), 0);
    while let Some((name, name_span)) = value_after::<String>(text, place, if place == 0 { '{' } else { ',' })
        && let Some((IgnoredAny, span)) = value_after(text, name_span.end, ':')
        // A number at the very end may have had more digits.
        && (span.end < text.len() || !text.ends_with(|last: char| last.is_ascii_digit()))
    {
        place = span.end;
        members.push((name, span));
    }
    members
}

/// The value that follows `mark`, if that is the next thing from `place` on.
fn value_after<T: DeserializeOwned>(text: &str, place: usize, mark: char) -> Option<(T, Range<usize>)> {
    let rest = text[place..].trim_start().strip_prefix(mark)?.trim_start();
    let mut values = serde_json::Deserializer::from_str(rest).into_iter();
    let (value, start) = (values.next()?.ok()?, text.len() - rest.len());
    Some((value, start..start + values.byte_offset()))
}
