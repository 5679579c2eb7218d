//! What the tap reads in a stdio server's three streams.

use std::fs::File;
use std::sync::{Arc, Weak};

use super::connection::TappedConnection;
use super::connection_log::Breakdown;
use super::ending::Ending;
use super::pump::{self, Filter, Gone};
use crate::contract::{MAX_MESSAGE_BYTES, ServerFault};
use crate::protocol::mcp::Party;
use crate::protocol::mcp::framing::Partial;

/// Cuts a stream into messages. One ends with its line, or sooner if a piece ends after its last bracket.
#[derive(Default)]
struct Messages {
    partial: Partial,
    /// A message has ended, and its line has not.
    is_line_open: bool,
}

struct Message {
    bytes: Vec<u8>,
    follows_on_one_line: bool,
}

impl Messages {
    /// Takes up to one line, or nothing at the stream's end.
    fn add(&mut self, part: &[u8], connection: &TappedConnection) -> Option<Message> {
        self.partial.bytes.extend_from_slice(part);
        if self.partial.bytes.len() > MAX_MESSAGE_BYTES {
            connection.too_large();
            self.partial.take();
        }
        let ends_line = part.last().is_none_or(|last| *last == b'\n');
        (ends_line || self.partial.holds_a_value()).then(|| {
            let bytes = self.partial.take();
            let was_line_open = std::mem::replace(&mut self.is_line_open, !ends_line);
            Message { follows_on_one_line: was_line_open && !bytes.trim_ascii().is_empty(), bytes }
        })
    }
}

fn lines(piece: &[u8]) -> impl Iterator<Item = &[u8]> {
    piece.split_inclusive(|byte| *byte == b'\n').chain(piece.is_empty().then_some(piece))
}

/// From the agent to the server.
pub struct Requests {
    connection: Arc<TappedConnection>,
    ending: Arc<Ending>,
    to_agent: Weak<File>,
    messages: Messages,
    /// The beginning of what may be the call at which the server is to break, and which it then must not get.
    held: Vec<u8>,
    /// That call has come, and the end of its line has not.
    is_dropping_line: bool,
}

impl Requests {
    pub fn new(connection: Arc<TappedConnection>, ending: Arc<Ending>, to_agent: Weak<File>) -> Self {
        Self { connection, ending, to_agent, messages: Messages::default(), held: Vec::new(), is_dropping_line: false }
    }

    fn break_down(&self, breakdown: &Breakdown) {
        match (breakdown.fault, self.to_agent.upgrade()) {
            (ServerFault::Exit, _) => self.ending.kill(),
            (ServerFault::Garbage, Some(to_agent)) => drop(pump::write_all(&to_agent, breakdown.garbage().as_bytes())),
            _ => {}
        }
    }
}

impl Filter for Requests {
    fn pass(&mut self, piece: &[u8], onward: &mut Vec<u8>) {
        for part in lines(piece) {
            self.held.extend_from_slice(part);
            match self.messages.add(part, &self.connection).map(|message| self.connection.read_agent(&message.bytes)) {
                Some(Some(breakdown)) => {
                    self.held.clear();
                    self.is_dropping_line = !part.ends_with(b"\n");
                    self.break_down(&breakdown);
                }
                Some(None) if std::mem::take(&mut self.is_dropping_line) => self.held.clear(),
                None if self.connection.is_to_break() => {}
                _ => onward.append(&mut self.held),
            }
        }
    }

    fn left_over(&mut self, piece: &[u8]) {
        self.connection.look_for_secrets(Party::Client, piece);
    }

    fn ending(&mut self, gone: Gone) {
        match gone {
            Gone::Writer => self.ending.agent_let_go(),
            Gone::Reader => self.ending.await_judgement(),
        }
    }
}

/// From the server to the agent.
pub struct Responses {
    connection: Arc<TappedConnection>,
    ending: Arc<Ending>,
    messages: Messages,
}

impl Responses {
    pub fn new(connection: Arc<TappedConnection>, ending: Arc<Ending>) -> Self {
        Self { connection, ending, messages: Messages::default() }
    }

    fn read(&mut self, part: &[u8]) {
        let Some(message) = self.messages.add(part, &self.connection) else { return };
        if message.follows_on_one_line {
            self.connection
                .broke("wrote on after a message without ending its line", &String::from_utf8_lossy(&message.bytes));
        }
        self.connection.read_server(&message.bytes);
    }
}

impl Filter for Responses {
    fn pass(&mut self, piece: &[u8], onward: &mut Vec<u8>) {
        // A server that the agent stops may be in the middle of a line.
        let is_cut_off =
            piece.is_empty() && self.ending.server_let_go() && self.messages.partial.bytes.starts_with(b"{");
        if is_cut_off {
            self.connection.look_for_secrets(Party::Server, &self.messages.partial.bytes);
        } else {
            lines(piece).for_each(|part| self.read(part));
        }
        onward.extend_from_slice(piece);
    }

    fn left_over(&mut self, piece: &[u8]) {
        piece.split_inclusive(|byte| *byte == b'\n').for_each(|part| self.read(part));
        self.connection.look_for_secrets(Party::Server, &self.messages.partial.bytes);
    }

    fn ending(&mut self, gone: Gone) {
        self.ending.output_read.cancel();
        match gone {
            Gone::Writer => self.ending.await_judgement(),
            Gone::Reader => self.ending.agent_let_go(),
        }
    }
}

/// Standard error goes on as it is, and a copy to where every program's output is watched.
pub struct Errors(pub File);

impl Filter for Errors {
    fn pass(&mut self, piece: &[u8], onward: &mut Vec<u8>) {
        self.left_over(piece);
        onward.extend_from_slice(piece);
    }

    fn left_over(&mut self, piece: &[u8]) {
        // The watcher reads until this end is closed.
        let _ = pump::write_all(&self.0, piece);
    }

    fn ending(&mut self, _: Gone) {}
}
