//! What shows that a tool of the agent's own has run. No server sees such a call.

mod arguments;
mod programs;
mod reach;
mod reads;
mod refusals;
mod shell;
mod watch;

pub use reach::Reach;
pub use refusals::Refusals;
pub use watch::EffectWatch;
