//! Writes frames to the host, with secrets taken out of all of them and the prompt out of events.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{BufWriter, Write};

use serde_json::Value;

use crate::contract::Frame;
use crate::guest::record::needles::inside_json_string;
use crate::guest::record::secrets::Secrets;

/// A shorter prompt, or a single word, could be a tool's or a host's name by chance.
const MIN_MASKED_PROMPT: usize = 12;
const HOST_READS: &str = "the host reads for as long as it wants the sandbox";

pub struct FrameWriter {
    output: BufWriter<File>,
    /// As they stand inside a JSON string. The longest is first, as it may hold another.
    prompts: Vec<String>,
}

impl FrameWriter {
    pub fn new(output: File) -> Self {
        Self { output: BufWriter::with_capacity(1 << 16, output), prompts: Vec::new() }
    }

    pub fn conceal(&mut self, prompt: &str) {
        let is_distinct = prompt.len() >= MIN_MASKED_PROMPT && prompt.contains(' ');
        self.prompts.extend(is_distinct.then(|| inside_json_string(prompt)));
        self.prompts.sort_by_key(|prompt| Reverse(prompt.len()));
    }

    pub fn write(&mut self, frame: &Frame, secrets: &Secrets) {
        let mut line = serde_json::to_string(frame).expect("frames have only text keys");
        for prompt in &self.prompts {
            if matches!(frame, Frame::Event(_)) && line.contains(prompt.as_str()) {
                line = line.replace(prompt, "[prompt]");
            }
        }
        if secrets.needles.occur_in(line.as_bytes()) {
            let mut frame: Value = serde_json::from_str(&line).expect("just encoded");
            mask_strings(&mut frame, secrets);
            line = frame.to_string();
        }
        line.push('\n');
        self.output.write_all(line.as_bytes()).expect(HOST_READS);
    }

    pub fn flush(&mut self) {
        self.output.flush().expect(HOST_READS);
    }
}

fn mask_strings(value: &mut Value, secrets: &Secrets) {
    match value {
        Value::String(text) => *text = secrets.mask(text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_strings(item, secrets)),
        Value::Object(map) => {
            map.values_mut().for_each(|item| mask_strings(item, secrets));
            *map = std::mem::take(map).into_iter().map(|(key, item)| (secrets.mask(&key), item)).collect();
        }
        _ => {}
    }
}
