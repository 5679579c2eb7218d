//! Drives the real `proof` binary in real sandboxes. `scripts/test` provides root, a Docker daemon and its base image.

mod agents;
mod archives;
mod cases;
mod command_line;
mod daemons;
mod docker;
mod docs;
mod gate;
mod hermes;
mod image;
mod imports;
mod interruption;
mod mcp;
mod outside;
mod properties;
mod reports;
mod sensors;
mod suite_files;
mod support;
mod time;
