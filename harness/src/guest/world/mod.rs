//! What the subject talks to.

pub mod consent;
pub mod listener;
pub mod oauth;
pub mod outside;
pub mod provider;
mod scripted;
pub mod tap;
