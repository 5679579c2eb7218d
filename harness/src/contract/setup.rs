//! The job of preparing an image.

use serde::{Deserialize, Serialize};

use super::Environment;

/// Where proof's installers keep what images share. It is a mount, so none of it is saved with an image.
pub const DOWNLOADS: &str = "/sandbox/.proof-downloads";

#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub commands: Vec<SetupCommand>,
    pub environment: Environment,
    /// In a container the commands run as its root, and can change all of it.
    pub in_container: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SetupCommand {
    /// What a failure calls it.
    pub name: String,
    /// What the log says is being run.
    pub shown: String,
    pub shell_arguments: Vec<String>,
}
