//! The debug log. It goes to standard error, and only if `PROOF_LOG` asks for it.

pub const VARIABLE: &str = "PROOF_LOG";

pub fn start() {
    env_logger::init_from_env(env_logger::Env::new().filter_or(VARIABLE, "off"));
}
