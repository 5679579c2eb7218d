//! The way from the sandbox to the host, on which secrets are masked.

pub mod needles;
pub mod output;
pub mod recorder;
pub mod secrets;
pub mod surface;
