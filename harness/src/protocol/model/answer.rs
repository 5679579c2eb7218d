//! What the model says in one turn, whatever the API.

use serde::Serialize;

use super::conversation::{ApiError, ToolCall};
use crate::contract::{Finish, StreamBreak};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Answer(Answer),
    /// Unless the error says how long to wait, `skips_wait` tells the official SDKs not to.
    Error {
        error: ApiError,
        skips_wait: bool,
    },
    /// The beginning of this answer, and then the fault.
    Broken(StreamBreak, Answer),
    /// The script has no answer. Unlike an outage, this is not worth a retry.
    Unscripted,
}

#[derive(Clone, Debug, Serialize)]
pub struct Answer {
    pub blocks: Vec<Block>,
    pub finish: Finish,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    Reasoning(String),
    Text(String),
    Call(ToolCall),
}

impl Block {
    pub(super) fn as_call(&self) -> Option<&ToolCall> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }
}

impl Answer {
    pub fn of_text(text: &str, finish: Finish) -> Self {
        Self { blocks: vec![Block::Text(text.to_owned())], finish }
    }

    pub fn of_calls(calls: Vec<ToolCall>) -> Self {
        Self { blocks: calls.into_iter().map(Block::Call).collect(), finish: Finish::Stop }
    }

    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.blocks.iter().filter_map(Block::as_call)
    }

    pub fn text(&self) -> String {
        self.blocks
            .iter()
            .filter_map(|block| if let Block::Text(text) = block { Some(&**text) } else { None })
            .collect()
    }
}
