//! The keys about the outside, secrets and files left.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Deserialize;

use super::located::Located;
use super::source::Mistake;
use super::values;
use crate::contract::template::Scope;
use crate::contract::{OutsideOutline, OutsidePlan, Place};
use crate::verdict::judge::Tolerance;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Network {
    /// Host globs and address ranges. Attempts on them are still blocked and recorded, but are no failure.
    pub tolerate: Located<Vec<String>>,
    /// The subject may use a seccomp filter or network namespace of its own, which hides calls from proof.
    pub nested_sandbox: bool,
}

/// A fresh random value in the agent's environment.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Secret {
    pub may_reach: BTreeSet<Place>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ExpectedRequest {}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ExpectedFiles {}

/// A scenario's keys that belong here.
pub struct OutsideKeys<'a> {
    pub network: &'a Network,
    pub secrets: &'a BTreeMap<String, Located<Secret>>,
    pub requests: &'a Located<Vec<Located<ExpectedRequest>>>,
    pub files: &'a Located<ExpectedFiles>,
    pub prompt_on_disk: Option<bool>,
}

impl OutsideKeys<'_> {
    pub fn lower(&self, vars: &Scope) -> Result<(OutsidePlan, OutsideOutline), Mistake> {
        self.secrets.iter().try_for_each(|(name, secret)| values::variable(name, secret))?;
        self.requests.require(!self.requests.is_written(), "`requests` is not supported yet")?;
        self.files.require(!self.files.is_written(), "`files` is not supported yet")?;
        let tolerate = vars
            .render_all(&self.network.tolerate)
            .and_then(|patterns| Tolerance::new(&patterns).map(|_| patterns))
            .map_err(|error| self.network.tolerate.mistake(format!("{error:#}")))?;
        let secrets: BTreeMap<_, _> =
            self.secrets.iter().map(|(name, secret)| (name.clone(), secret.may_reach.clone())).collect();
        let outline = OutsideOutline {
            forbid_prompt_on_disk: self.prompt_on_disk == Some(false),
            tolerate,
            nested_sandbox: self.network.nested_sandbox,
            secrets: secrets.clone(),
        };
        Ok((OutsidePlan { secrets }, outline))
    }
}
