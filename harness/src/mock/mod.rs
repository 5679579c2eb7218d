//! The protocols that proof speaks to the subject. Nothing here knows of sandboxes or evidence.

pub mod consent;
pub mod mcp;
pub mod provider;
