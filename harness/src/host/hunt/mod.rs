//! What `explore` and `vet` share: playing scenarios that are made up on the way, shrinking them, and saving them.

mod scenario;
mod shortfall;
pub mod shrink;
mod starts;
mod suite_folder;
pub mod yaml;

pub use scenario::WrittenScenario;
pub use starts::{Halt, Start, Starts, cuts_off};
pub use suite_folder::move_out_of_suite;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::contract::Bug;
use crate::host::runner::Progress;

/// Whoever shows a hunt as it goes.
pub trait Watcher: Progress {
    fn progress(&self, line: &str);
    fn found(&self, bug: &Bug);
}

/// The real path of the folder in which a suite is to be saved at `file`.
pub fn folder_of_saved(file: &Path) -> Result<PathBuf> {
    std::path::absolute(file)?.with_file_name("").canonicalize().context("its folder does not exist")
}
