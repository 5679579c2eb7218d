//! Drives the real `proof` binary in real sandboxes. `scripts/test` provides root, a Docker daemon and its base image.

mod action;
mod agents;
mod archives;
mod battery;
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
mod judge;
mod layout;
mod mcp;
mod model_apis;
mod outside;
mod properties;
mod reports;
mod sensors;
mod suite_files;
mod support;
mod time;
