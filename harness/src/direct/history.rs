//! Makes room in the direct agent's conversation when the model's context is full.

use serde_json::Value;

const MARK: &str = "\n[The rest was left out, as the context is full.]";
/// No result is made shorter than this.
const KEPT_BYTES: usize = 200;

/// Cuts the results that the model has seen, or else halves the latest. False if there is nothing left to cut.
pub fn shorten(messages: &mut [Value]) -> bool {
    let last_answer = messages.iter().rposition(|message| message["role"] == "assistant").unwrap_or(0);
    let (seen, latest) = messages.split_at_mut(last_answer);
    cut_results(seen, |_| 0) || cut_results(latest, |length| length / 2)
}

fn cut_results(messages: &mut [Value], room: fn(usize) -> usize) -> bool {
    let mut has_cut = false;
    for message in messages {
        let shorter = match &message["content"] {
            Value::String(result) if message["role"] == "tool" && result.len() > KEPT_BYTES + MARK.len() => {
                let kept = room(result.len() - MARK.len()).max(KEPT_BYTES);
                result[..result.floor_char_boundary(kept)].to_owned() + MARK
            }
            // Only the results' images come as parts.
            Value::Array(_) => "[Images were left out, as the context is full.]".to_owned(),
            _ => continue,
        };
        message["content"] = shorter.into();
        has_cut = true;
    }
    has_cut
}
