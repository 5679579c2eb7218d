//! Starting the subject's programs, and holding them to their limits.

pub mod agent;
pub mod launcher;
pub mod programs;
pub mod resources;
pub mod services;
pub mod terminal;
