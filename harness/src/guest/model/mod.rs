//! What a model makes of a request: which conversation it continues, what it offers, what came back, and which
//! answers are possible. There are no sockets and no clock here, so tables test it.

pub mod advice;
mod figures;
mod fingerprint;
pub mod messages;
pub mod offer;
mod origins;
pub mod parameters;
pub mod placer;
pub mod possible;
pub mod retry;
mod sorter;
pub mod told;
pub mod when;

#[cfg(test)]
mod samples;
