//! The standard streams of a command that `proof exec` runs.

use tokio::sync::mpsc;

pub struct Passthrough {
    /// A full channel holds the command up, as a full pipe would.
    pub output: mpsc::Sender<Printed>,
}

/// Whole lines, without the last one's ending.
pub struct Printed {
    pub lines: String,
    pub on_stderr: bool,
}
