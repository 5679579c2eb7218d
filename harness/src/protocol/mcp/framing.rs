//! Finds the messages in a stream of bytes, each as soon as its receiver could.

/// Gathers the data of server-sent events from a stream's lines.
#[derive(Default)]
pub struct EventReader(Event);

#[derive(Default)]
pub struct Event {
    /// Empty, unless the event names its type.
    pub name: Vec<u8>,
    pub data: Vec<u8>,
}

impl EventReader {
    /// Gives an event at the empty line that ends it.
    pub fn line(&mut self, line: &[u8]) -> Option<Event> {
        if let Some(data) = line.strip_prefix(b"data:") {
            self.0.data.extend_from_slice(data.strip_prefix(b" ").unwrap_or(data));
            self.0.data.push(b'\n');
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.0.name = name.trim_ascii().to_vec();
        }
        line.is_empty().then(|| std::mem::take(&mut self.0))
    }

    pub fn pending_bytes(&self) -> usize {
        self.0.data.len()
    }
}

/// Follows how many objects and arrays are open in a text of JSON.
#[derive(Default)]
pub(super) struct Brackets {
    pub depth: usize,
    in_string: bool,
    is_escaped: bool,
    has_closed: bool,
}

impl Brackets {
    pub fn add(&mut self, byte: u8) {
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'"' => self.in_string = !self.in_string,
            b'\\' => self.is_escaped = self.in_string,
            b'{' | b'[' if !self.in_string => self.depth += 1,
            b'}' | b']' if !self.in_string && self.depth > 0 => {
                self.depth -= 1;
                self.has_closed |= self.depth == 0;
            }
            _ => {}
        }
    }
}

/// The part of a message that has come so far.
#[derive(Default)]
pub struct Partial {
    pub bytes: Vec<u8>,
    scanned: usize,
    brackets: Brackets,
}

impl Partial {
    /// Whether an object or an array has ended. A streaming parser would act on it without waiting for more.
    pub fn holds_a_value(&mut self) -> bool {
        for byte in &self.bytes[self.scanned..] {
            self.brackets.add(*byte);
        }
        self.scanned = self.bytes.len();
        self.brackets.has_closed
    }

    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(self).bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_whole_at_its_last_byte_and_no_sooner() {
        let (message, mut partial) = (br#"{"a": ["}]\"}", "\\"], "b": {}}"#, Partial::default());
        for (index, byte) in message.iter().enumerate() {
            partial.bytes.push(*byte);
            assert_eq!(partial.holds_a_value(), index + 1 == message.len());
        }
    }
}
