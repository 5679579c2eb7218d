//! Cuts a stream of chunks into lines of bounded length.

pub struct Lines {
    partial: Vec<u8>,
    max_bytes: usize,
}

impl Lines {
    pub fn new(max_bytes: usize) -> Self {
        Self { partial: Vec::new(), max_bytes }
    }

    /// Hands on each finished line without its ending, and whether it is whole: one that is too long comes in pieces.
    /// An empty chunk is the end of the stream.
    pub fn feed(&mut self, chunk: &[u8], mut each: impl FnMut(&[u8], bool)) {
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.partial.extend_from_slice(piece);
            match self.partial.strip_suffix(b"\n") {
                Some(line) => each(line.strip_suffix(b"\r").unwrap_or(line), line.len() <= self.max_bytes),
                None if self.partial.len() > self.max_bytes => each(&self.partial, false),
                None => break,
            }
            self.partial.clear();
        }
        if chunk.is_empty() && !self.partial.is_empty() {
            each(&std::mem::take(&mut self.partial), true);
        }
    }
}
