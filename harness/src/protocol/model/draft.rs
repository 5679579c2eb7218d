//! An answer as an API is about to write it: with its quirks, and as far as it gets.

use super::answer::{Answer, Block};
use super::conversation::{Form, ToolCall, ToolKind};
use super::json::tokens_in;
use crate::contract::{Finish, ModelQuirk};

/// What the model thinks when it has to, and the script gives it no reasoning.
pub const USUAL_THOUGHT: &str = "The script decides what comes next.";
const THINKING_QUIRKS: [ModelQuirk; 7] = [
    ModelQuirk::LateEncryption,
    ModelQuirk::OmittedThinking,
    ModelQuirk::RedactedThinking,
    ModelQuirk::ReasoningContent,
    ModelQuirk::ReasoningDetails,
    ModelQuirk::ReasoningField,
    ModelQuirk::ThinkTags,
];
const MAX_FRAGMENTS: usize = 48;
const FRAGMENTS_BETWEEN_EMPTY_ONES: usize = 7;

#[derive(Clone)]
pub struct Draft<'a> {
    pub form: &'a Form,
    /// Only those that the API has a form for.
    pub quirks: &'a [ModelQuirk],
    /// A call's `arguments` are the text that the model writes, which for a free-form tool is no JSON.
    pub blocks: Vec<Block>,
    /// The last block stops short of its end.
    pub is_cut: bool,
    pub finish: Finish,
    /// Otherwise the stream breaks off after the blocks, and never tells `finish`.
    pub is_finished: bool,
}

pub struct Usage {
    pub input: u64,
    pub output: u64,
}

impl<'a> Draft<'a> {
    pub fn new(form: &'a Form, quirks: &'a [ModelQuirk], answer: &Answer) -> Self {
        let Answer { mut blocks, finish } = answer.clone();
        let must_think = form.with_thinking || THINKING_QUIRKS.iter().any(|quirk| quirks.contains(quirk));
        if must_think && !blocks.iter().any(|block| matches!(block, Block::Reasoning(_))) {
            blocks.insert(0, Block::Reasoning(USUAL_THOUGHT.to_owned()));
        }
        for block in &mut blocks {
            match block {
                Block::Call(call) if call.tool.kind == ToolKind::FreeForm => call.arguments = call.free_text(),
                Block::Call(call) if quirks.contains(&ModelQuirk::Fragments) => {
                    call.arguments = partly_escaped(&call.arguments);
                }
                _ => {}
            }
        }
        Self { form, quirks, blocks, is_cut: false, finish, is_finished: true }
    }

    pub fn has(&self, quirk: ModelQuirk) -> bool {
        self.quirks.contains(&quirk)
    }

    pub fn is_whole(&self, index: usize) -> bool {
        !self.is_cut || index + 1 < self.blocks.len()
    }

    /// Whether a stream gets as far as the events that close this block.
    pub fn closes(&self, index: usize) -> bool {
        self.is_finished || self.is_whole(index)
    }

    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.blocks.iter().filter_map(Block::as_call)
    }

    /// Its index among the blocks.
    pub fn first_call(&self) -> Option<usize> {
        self.blocks.iter().position(|block| matches!(block, Block::Call(_)))
    }

    /// For an API that sends a call in one piece, or not at all.
    pub fn whole_calls(&self) -> Vec<&ToolCall> {
        let mut calls: Vec<_> = self.calls().collect();
        calls.pop_if(|_| self.is_cut && matches!(self.blocks.last(), Some(Block::Call(_))));
        calls
    }

    pub fn thought(&self) -> Option<String> {
        self.joined(|block| if let Block::Reasoning(thought) = block { Some(thought) } else { None })
    }

    pub fn text(&self) -> Option<String> {
        self.joined(|block| if let Block::Text(text) = block { Some(text) } else { None })
    }

    fn joined(&self, pick: fn(&Block) -> Option<&String>) -> Option<String> {
        self.blocks.iter().filter_map(pick).cloned().reduce(|all, more| all + &more)
    }

    pub fn usage(&self) -> Usage {
        let Some(input) = self.form.input_tokens else { return Usage { input: 1, output: 1 } };
        let length = |block: &Block| match block {
            Block::Reasoning(text) | Block::Text(text) => text.len(),
            Block::Call(call) => call.tool.name.len() + call.arguments.len(),
        };
        Usage { input, output: tokens_in(self.blocks.iter().map(length).sum()) }
    }

    /// A text as it is streamed: in two pieces at least, so that a client has to join them.
    pub fn pieces<'t>(&self, text: &'t str) -> Vec<&'t str> {
        if !self.has(ModelQuirk::Fragments) {
            return <[&str; 2]>::from(text.split_at(text.floor_char_boundary(text.len() / 2))).to_vec();
        }
        let step = text.chars().count().div_ceil(MAX_FRAGMENTS).max(1);
        let mut cuts: Vec<usize> = text.char_indices().map(|(start, _)| start).step_by(step).collect();
        let empty_ones: Vec<usize> = cuts.iter().copied().skip(1).step_by(FRAGMENTS_BETWEEN_EMPTY_ONES).collect();
        cuts.extend(empty_ones.into_iter().chain(text.find("\\u").map(|escape| escape + 2)).chain([text.len()]));
        cuts.sort_unstable();
        cuts.windows(2).map(|ends| &text[ends[0]..ends[1]]).collect()
    }
}

/// The same JSON with every second wide character as a `\u` escape, so that there are both to cut into.
fn partly_escaped(json: &str) -> String {
    let (mut written, mut escapes) = (String::new(), true);
    for character in json.chars() {
        escapes ^= !character.is_ascii();
        match escapes && !character.is_ascii() {
            true => written.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
            false => written.push(character),
        }
    }
    written
}
