//! The key `provider`. Doc comments here are what an editor shows.

use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{ModelQuirk, ProviderPlan, Strictness};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    /// Unset, it refuses the conversations and tool names that the real API does; true, schemas too; false, nothing.
    strict: Option<bool>,
    /// In tokens, of four bytes of a request's body each. A longer request gets the API's own error.
    context_window: Option<NonZeroU64>,
    /// Named behaviours of real providers, for every answer. `proof list` shows them.
    quirks: Vec<ModelQuirk>,
}

impl Provider {
    pub fn lower(&self) -> ProviderPlan {
        let strictness = match self.strict {
            Some(false) => Strictness::Nothing,
            None => Strictness::Requests,
            Some(true) => Strictness::RequestsAndSchemas,
        };
        ProviderPlan { strictness, context_window: self.context_window.map(u64::from), quirks: self.quirks.clone() }
    }
}
