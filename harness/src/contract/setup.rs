//! The job of preparing an image.

use serde::{Deserialize, Serialize};

use super::Environment;

#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub lines: Vec<String>,
    pub environment: Environment,
    /// In a container the lines run as its root, and can change all of it.
    pub in_container: bool,
}
