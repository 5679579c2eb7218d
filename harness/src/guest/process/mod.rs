//! Starting the subject's programs, and holding them to their limits.

pub mod agent;
pub mod launcher;
pub mod output_checks;
pub mod passthrough;
pub mod programs;
pub mod resources;
mod screen;
pub mod services;
pub mod serving;
pub mod shell;
pub mod terminal;
