//! The way from the sandbox to the host, on which secrets are masked.

mod jumps;
pub mod needles;
pub mod output;
pub mod recorder;
pub mod secrets;
mod surface;
pub mod text_check;
