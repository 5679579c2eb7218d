//! Writes the events of a stream as text.

use serde_json::Value;

use super::json::text;
use crate::contract::ModelQuirk;

#[derive(Clone, Copy, PartialEq)]
pub enum Framing {
    /// Server-sent events. A named one repeats its `type` in a line of its own.
    Events { is_named: bool, with_crlf: bool },
    /// A line of JSON for each.
    Lines,
    /// One JSON list.
    List,
}

impl Framing {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Events { .. } => "text/event-stream",
            Self::Lines => "application/x-ndjson",
            Self::List => "application/json",
        }
    }

    /// An event that is a string, such as `[DONE]`, is written as it is.
    pub fn frame(self, index: usize, event: &Value, quirks: &[ModelQuirk]) -> String {
        let has = |quirk| quirks.contains(&quirk);
        let data = match event {
            Value::String(word) => word.clone(),
            _ if has(ModelQuirk::DataLines) => format!("{event:#}"),
            _ => event.to_string(),
        };
        match self {
            Self::Events { is_named, with_crlf } => {
                let end = if with_crlf || has(ModelQuirk::Crlf) { "\r\n" } else { "\n" };
                let space = if has(ModelQuirk::NoSpace) { "" } else { " " };
                let comment = has(ModelQuirk::Comments).then(|| format!(": keep-alive{end}{end}"));
                let name = is_named.then(|| format!("event:{space}{}{end}", text(&event["type"])));
                let data = data.split('\n').map(|line| format!("data:{space}{}{end}", line.trim_start_matches(' ')));
                comment.into_iter().chain(name).chain(data).chain([end.to_owned()]).collect()
            }
            Self::Lines => data + "\n",
            Self::List => format!("{}{data}", if index == 0 { "[" } else { ",\r\n" }),
        }
    }

    /// A stream that may go on.
    pub fn join(self, events: &[Value], quirks: &[ModelQuirk]) -> String {
        events.iter().enumerate().map(|(index, event)| self.frame(index, event, quirks)).collect()
    }

    /// A whole stream.
    pub fn write(self, events: &[Value], quirks: &[ModelQuirk]) -> String {
        self.join(events, quirks) + if self == Self::List { "]" } else { "" }
    }
}
