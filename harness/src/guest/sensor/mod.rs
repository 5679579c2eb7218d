//! What watches the subject.

pub mod addresses;
pub mod capture;
pub mod closed_ports;
pub mod controls;
pub mod files;
pub mod kernel;
pub mod resolver;
pub mod secret_files;
pub mod tracer;
pub mod working_copy;
