//! What the host and the guest share, with no I/O: the plan that goes in, and the frames, events and result that come out.

/// Gives plain enums the same spelling in messages as in JSON.
macro_rules! display_as_serialized {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, formatter)
            }
        }
    )*};
}

mod attempt;
mod check;
mod code;
mod comparison;
mod directive;
mod event;
mod exploration;
mod frame;
mod hint;
mod identity;
mod job;
mod law;
pub mod layout;
mod limits;
mod location;
mod matcher;
mod model_quirk;
mod note_code;
mod oauth;
mod oauth_quirk;
mod outline;
mod outside;
mod outside_event;
mod process;
mod result;
mod scalar;
mod scenario;
mod server;
mod server_quirk;
mod setup;
mod step;
mod surface;
pub mod template;
mod time;
mod transcript;
mod vetting;

pub use attempt::*;
pub use check::*;
pub use code::*;
pub use comparison::*;
pub use directive::*;
pub use event::*;
pub use exploration::*;
pub use frame::*;
pub use hint::*;
pub use identity::*;
pub use job::*;
pub use law::*;
pub use limits::*;
pub use location::*;
pub use matcher::*;
pub use model_quirk::*;
pub use note_code::*;
pub use oauth::*;
pub use oauth_quirk::*;
pub use outline::*;
pub use outside::*;
pub use outside_event::*;
pub use process::*;
pub use result::*;
pub use scalar::*;
pub use scenario::*;
pub use server::*;
pub use server_quirk::*;
pub use setup::*;
pub use step::*;
pub use surface::*;
pub use time::*;
pub use transcript::*;
pub use vetting::*;
