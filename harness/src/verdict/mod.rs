//! What follows from events: the verdict, the evidence that holds it, comparisons and reports.

pub mod compare;
pub mod evidence;
pub mod findings;
pub mod fold;
pub mod judge;
pub mod merge;
pub mod noise;
pub mod report;
pub mod snapshot;
pub mod verify;

#[cfg(test)]
mod tests;
