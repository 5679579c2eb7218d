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
    /// How much the model's API refuses. By default it refuses what the real API always does. `true` adds tool schemas
    /// and what only some models refuse, and `false` accepts any JSON.
    strict: Option<bool>,
    /// The size of the model's context in tokens, each of which is four bytes of a request's body. A longer request
    /// gets the API's own error. By default no request is too long.
    context_window: Option<NonZeroU64>,
    /// With `true`, the agent may end with an error status once its context is full. The checks that need a later step
    /// are then waived. This needs `context_window`.
    pub may_give_up: Located<bool>,
    /// Habits of real providers that every answer takes on. `proof list` shows them.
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
