//! The key `provider`. Doc comments here are what an editor shows.

use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::Deserialize;

use super::located::Located;
use super::source::Mistake;
use crate::contract::{ModelQuirk, ProviderPlan, Strictness};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    /// Unset, it refuses the conversations and tool names that the real API does; true, schemas too; false, nothing.
    strict: Option<bool>,
    /// In tokens, of four bytes of a request's body each. A longer request gets the API's own error.
    context_window: Option<NonZeroU64>,
    /// The agent may end with an error status once its context is full. What needs a later step is then waived.
    pub may_give_up: Located<bool>,
    /// Named behaviours of real providers, for every answer. `proof list` shows them.
    quirks: Vec<ModelQuirk>,
}

impl Provider {
    pub fn lower(&self) -> Result<ProviderPlan, Mistake> {
        self.may_give_up.require(
            !*self.may_give_up || self.context_window.is_some(),
            "here `may_give_up` needs `context_window`",
        )?;
        let strictness = match self.strict {
            Some(false) => Strictness::Nothing,
            None => Strictness::Requests,
            Some(true) => Strictness::RequestsAndSchemas,
        };
        Ok(ProviderPlan { strictness, context_window: self.context_window.map(u64::from), quirks: self.quirks.clone() })
    }
}
