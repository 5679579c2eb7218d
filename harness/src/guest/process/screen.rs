//! What a terminal shows, and what it answers when a program asks about it.

use std::num::NonZeroU16;

use regex::Regex;
use vt100::{Callbacks, Parser};

pub const ROWS: NonZeroU16 = NonZeroU16::new(50).unwrap();
pub const COLUMNS: NonZeroU16 = NonZeroU16::new(200).unwrap();
/// How much of the latest output a question is looked for in.
const MAX_RECENT_BYTES: usize = 64 << 10;

pub struct Screen {
    emulator: Parser<QueryReplies>,
    /// A blank screen that gets only what was drawn since the mark.
    since_mark: Parser,
    /// The same as a stream, which still has a question that has scrolled away.
    recent: Vec<u8>,
}

/// Full-screen programs wait for these.
#[derive(Default)]
struct QueryReplies(String);

impl Callbacks for QueryReplies {
    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        first: Option<u8>,
        _: Option<u8>,
        params: &[&[u16]],
        last: char,
    ) {
        let (row, column) = screen.cursor_position();
        match (first, params, last) {
            (None, [[6]], 'n') => self.0 += &format!("\x1b[{};{}R", row + 1, column + 1),
            (None, [] | [[0]], 'c') => self.0 += "\x1b[?62c",
            _ => {}
        }
    }
}

impl Default for Screen {
    fn default() -> Self {
        let emulator = Parser::new_with_callbacks(ROWS, COLUMNS, 0, QueryReplies::default());
        Self { emulator, since_mark: Parser::new(ROWS, COLUMNS, 0), recent: Vec::new() }
    }
}

impl Screen {
    /// Gives the terminal's answers to any queries among the bytes.
    pub fn draw(&mut self, bytes: &[u8]) -> String {
        self.emulator.process(bytes);
        self.since_mark.process(bytes);
        self.recent.extend_from_slice(bytes);
        self.recent.drain(..self.recent.len().saturating_sub(MAX_RECENT_BYTES));
        std::mem::take(&mut self.emulator.callbacks_mut().0)
    }

    pub fn text(&self) -> String {
        self.emulator.screen().contents()
    }

    pub fn mark(&mut self) {
        let (row, column) = self.emulator.screen().cursor_position();
        self.since_mark = Parser::new(ROWS, COLUMNS, 0);
        self.since_mark.process(format!("\x1b[{};{}H", row + 1, column + 1).as_bytes());
        self.recent.clear();
    }

    pub fn first_drawn(&self, questions: &[&Regex]) -> Option<usize> {
        let stream = anstream::adapter::strip_bytes(&self.recent).into_vec();
        let texts = [self.since_mark.screen().contents(), String::from_utf8_lossy(&stream).replace('\r', "")];
        questions.iter().position(|question| texts.iter().any(|text| question.is_match(text)))
    }

    /// A program can ask for the arrow keys in another spelling.
    pub fn as_expected(&self, keys: &str) -> String {
        match keys.strip_prefix("\x1b[") {
            Some(arrow @ ("A" | "B" | "C" | "D" | "H" | "F")) if self.emulator.screen().application_cursor() => {
                format!("\x1bO{arrow}")
            }
            _ => keys.to_owned(),
        }
    }
}
