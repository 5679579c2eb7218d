//! What a model makes of a request: which conversation it continues, what it offers, what came back, and which
//! answers are possible. There are no sockets and no clock here, so tables test it.

pub mod advice;
pub mod offer;
mod origins;
pub mod placer;
pub mod possible;
pub mod retry;
mod sorter;
mod summary;
pub mod told;

#[cfg(test)]
mod samples;
