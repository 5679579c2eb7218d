//! The end of what each program has printed, which the terminal shows beside a failure.

use std::collections::BTreeMap;

use crate::contract::{Frame, Owner};

const TAIL_BYTES: usize = 4096;

#[derive(Default)]
pub struct Tails(BTreeMap<Owner, Vec<u8>>);

impl Tails {
    pub fn extend(&mut self, owner: &Owner, chunk: &[u8]) {
        let tail = self.0.entry(owner.clone()).or_default();
        tail.extend_from_slice(&chunk[chunk.len().saturating_sub(TAIL_BYTES)..]);
        tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
    }

    pub fn replace_with_screen(&mut self, owner: Owner, screen: &str) {
        let lines: Vec<&str> = screen.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
        self.0.insert(owner, lines.join("\n").into_bytes());
    }

    pub fn into_frames(self) -> impl Iterator<Item = Frame> {
        self.0.into_iter().map(|(owner, tail)| Frame::Tail { owner, text: String::from_utf8_lossy(&tail).into_owned() })
    }
}
