//! proof runs an AI agent in a sandbox with no network, and keeps evidence of what it did.
//!
//! The library exists for the binary and its tests; it is not a stable interface.

pub mod cache;
pub mod cli;
mod compare;
pub mod digest;
pub mod direct;
pub mod engine;
pub mod evidence;
pub mod guest;
pub mod image;
pub mod judge;
mod lines;
mod loopback;
mod merge;
pub mod mock;
pub mod plan;
mod redact;
mod report;
mod runner;
pub mod suite;
mod sys;
mod verify;

/// Every role runs on one thread of tokio, made only once the role is known.
fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
