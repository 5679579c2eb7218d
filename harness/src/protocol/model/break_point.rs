//! Cuts an answer at a break point. Where the answer lacks that point, the nearest one before it stands in.

use super::answer::Block;
use super::draft::Draft;
use super::partial_json;
use crate::contract::BreakPoint;

/// What comes before the break. Without a point, that is half of the first call's arguments, or else of the text.
pub fn cut<'a>(whole: &Draft<'a>, at: Option<BreakPoint>) -> Draft<'a> {
    let first_call = whole.first_call();
    let first_text = whole.blocks.iter().position(|block| matches!(block, Block::Text(text) if !text.is_empty()));
    let first_text = first_text.filter(|text| first_call.is_none_or(|call| *text < call));
    let broken = match at {
        Some(BreakPoint::Last) => return Draft { is_finished: false, ..whole.clone() },
        Some(BreakPoint::Start) => None,
        Some(BreakPoint::Text) => first_text,
        Some(BreakPoint::Name | BreakPoint::Value | BreakPoint::Member) | None => first_call.or(first_text),
    };
    let mut blocks = whole.blocks.clone();
    match broken {
        Some(index) => blocks.truncate(index + 1),
        None if at == Some(BreakPoint::Start) => blocks.clear(),
        None => blocks.retain(|block| matches!(block, Block::Reasoning(_))),
    }
    match blocks.last_mut() {
        Some(Block::Text(text)) => text.truncate(middle(text)),
        Some(Block::Call(call)) => call.arguments.truncate(kept_bytes(&call.arguments, at)),
        Some(Block::Reasoning(_)) | None => {}
    }
    Draft { blocks, is_cut: broken.is_some(), is_finished: false, ..*whole }
}

fn middle(text: &str) -> usize {
    text.floor_char_boundary(text.len() / 2)
}

fn kept_bytes(arguments: &str, at: Option<BreakPoint>) -> usize {
    let values: Vec<_> = partial_json::members(arguments).into_iter().map(|(_, span)| span).collect();
    // A value of one character has no inside.
    let with_inside = values.iter().find(|span| span.len() > 1).or(values.first());
    match (at, with_inside) {
        (Some(BreakPoint::Name), _) => 0,
        (Some(BreakPoint::Member), _) if values.len() > 1 => values[0].end,
        (Some(_), Some(span)) => span.start + middle(&arguments[span.clone()]),
        _ => middle(arguments),
    }
}
