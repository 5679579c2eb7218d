//! The program that the user runs: it reads a suite, starts sandboxes and keeps what they report.

pub mod cache;
pub mod cli;
pub mod engine;
pub mod explore;
pub mod hunt;
pub mod image;
pub mod runner;
pub mod suite;
pub mod vet;
