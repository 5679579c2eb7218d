//! The wire formats that proof speaks to the subject. Nothing here knows of sandboxes or evidence.

pub mod mcp;
pub mod model;
pub mod oauth;
