//! Fixed names inside a sandbox, the same for every engine.

mod confinement;

pub use confinement::{CAPABILITIES, DENIED_CALLS, SYSCTLS};

pub const SUITE: &str = "/suite";
pub const SUBJECT: &str = "/opt/subject";
/// The npm dependencies of `image.project`. Node looks in each folder above a script, so `/node_modules` links here.
pub const PROJECT_MODULES: &str = "/opt/subject/dependencies/node_modules";
/// The host's folders that the local engine shows.
pub const SYSTEM: [&str; 7] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];
/// Proof's own binary is under here.
pub const PROOF: &str = "/.proof";
/// One file system for home and the working folder.
pub const SANDBOX: &str = "/sandbox";
pub const HOME: &str = "/sandbox/home";
pub const WORK: &str = "/sandbox/work";
pub const MCP_CONFIG: &str = "/sandbox/mcp.json";
/// Holds the browser of a scenario with a sign-in.
pub const BROWSER_FOLDER: &str = "/sandbox/browser";
/// Every file system that the subject can write to.
pub const SCRATCH: [&str; 3] = [SANDBOX, "/tmp", "/dev/shm"];
/// Where `setup` finds the host's certificates and package manager settings.
pub const HOST_SETTINGS: &str = "/sandbox/.proof-host";

pub const HOST_NAME: &str = "proof-sandbox";
/// The subject's user and group. Debian leaves this id to local use, and its own tools stop just below it.
pub const SUBJECT_ID: u32 = 60_000;
/// Above the kernel's ephemeral range and away from any port that a subject is likely to want.
pub const MOCK_PORT: u16 = 61_847;
/// A secret of one of these names is the provider's key.
pub const KEY_VARIABLES: [&str; 2] = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY"];
/// The abstract Unix socket on which the guest takes stdio MCP connections.
pub const TAP_SOCKET: &str = "proof-tap";

pub fn passwd_line() -> String {
    format!("subject:x:{SUBJECT_ID}:{SUBJECT_ID}::{HOME}:/bin/sh\n")
}

pub fn group_line() -> String {
    format!("subject:x:{SUBJECT_ID}:\n")
}

/// The first argument that gives proof's binary a role other than the command line's.
pub mod role {
    pub const JAIL: &str = "__jail";
    pub const GUEST: &str = "__guest";
    pub const LAUNCH: &str = "__launch";
    pub const TAP: &str = "__tap";
    pub const BROWSER: &str = "__browser";
    pub const DIRECT: &str = "__direct";
    pub const JANITOR: &str = "__janitor";
}
