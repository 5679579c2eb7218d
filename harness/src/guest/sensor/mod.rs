//! What watches the subject.

pub mod addresses;
pub mod capture;
pub mod controls;
pub mod files;
pub mod kernel;
pub mod resolver;
pub mod tracer;
