//! Small tools that know nothing of proof.

pub mod debug_log;
pub mod decompression;
pub mod digest;
pub mod json;
pub mod lines;
pub mod programs;
pub mod redact;

/// Every role runs on one thread of tokio, made only once the role is known.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
