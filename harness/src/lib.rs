//! proof runs an AI agent in a sandbox with no network, and keeps evidence of what it did.
//!
//! The library exists for the binary and its tests; it is not a stable interface.
#![doc(hidden)]

pub mod contract;
pub mod direct;
pub mod guest;
pub mod host;
mod loopback;
pub mod plumbing;
pub mod protocol;
pub mod sys;
pub mod verdict;
