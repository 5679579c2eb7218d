//! What the host asks of a guest.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Environment, Limits, Scenario, Setup, layout};

/// The first line of a guest's standard input. A tar archive of `archive_bytes` follows it.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub task: Task,
    pub sandbox: Sandbox,
    pub archive_bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    Setup(Setup),
    Scenario(Box<Plan>),
}

/// What the engine knows of the sandbox and the guest cannot find out.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sandbox {
    /// How to start proof's binary in there.
    pub proof: Vec<String>,
    /// The image's own environment.
    pub environment: Environment,
    /// Folders that come from the host.
    pub shared: Vec<PathBuf>,
    /// Folders that the image itself makes writable.
    pub volumes: Vec<PathBuf>,
    /// Whether a control group backs the memory limit.
    pub memory_cgroup: bool,
}

impl Sandbox {
    /// The environment that every program in the sandbox starts from.
    pub fn base_environment(&self) -> Environment {
        let mut environment = self.environment.clone();
        let path = environment.get("PATH").map_or("/usr/local/bin:/usr/bin:/bin", String::as_str);
        // Otherwise `python3` would quietly be the system's, without the packages of a mounted virtualenv.
        let mounts = self.shared.iter().filter(|folder| *folder != layout::SUITE);
        let mounted: String = mounts.map(|folder| format!("{}/bin:", folder.display())).collect();
        environment.insert("PATH".into(), format!("{}/bin:{mounted}{path}", layout::SUBJECT));
        environment.insert("HOME".into(), layout::HOME.into());
        environment.entry("LANG".into()).or_insert_with(|| "C.UTF-8".into());
        environment
    }

    /// Every file system that the subject can write to.
    pub fn scratch(&self) -> Vec<PathBuf> {
        layout::SCRATCH.iter().map(PathBuf::from).chain(self.volumes.clone()).collect()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    pub scenario: Scenario,
    pub vars: BTreeMap<String, String>,
    pub limits: Limits,
    /// What is left of the run's budget.
    pub budget_ms: u64,
    pub transcript: bool,
    /// The host wants the servers' messages and the requests to outside hosts, even without a transcript.
    pub overhears: bool,
    /// Set if the agent's input and output are passed on as they come.
    pub attachment: Option<Attachment>,
}

/// What the user's own input and output are attached to.
#[derive(Clone, Serialize, Deserialize)]
pub enum Attachment {
    /// The agent, whose working folder may start as a copy of the suite's.
    Exec { in_copy: bool },
    /// This command in the agent's place, on a terminal if the user is at one.
    Shell { command: Vec<String>, window: Option<Window> },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Window {
    pub rows: u16,
    pub columns: u16,
}
