//! The keys `servers.NAME.oauth` and `expect.oauth`. Doc comments here are what an editor shows.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{
    ExpectedCount, Grant, OauthOutline, OauthPlan, OauthQuirk, OutsideOutline, OutsidePlan, ProtectedServer, Span,
    UserChoice, token_secret,
};
use crate::host::suite::located::Located;
use crate::host::suite::source::Mistake;
use crate::host::suite::values;

const USUAL_LIFETIME: Duration = Duration::from_secs(3600);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Oauth {
    /// The time that an access token lasts, on the sandbox's clock. The default is an hour.
    expires_in: Located<Option<Span>>,
    /// What the user does when the browser asks for consent. The default is `accept`.
    user: UserChoice,
    /// Other forms that the sign-in takes, and faults in it. `proof list` shows them.
    quirks: Vec<Located<OauthQuirk>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OauthExpect {
    /// The exact number of times that the agent signs in and gets a token, over all servers.
    sign_ins: Located<Option<u64>>,
    /// The exact number of times that the agent trades a refresh token for a new token, over all servers.
    refreshes: Located<Option<u64>>,
}

impl Oauth {
    fn lifetime(&self) -> Duration {
        self.expires_in.map_or(USUAL_LIFETIME, |span| span.0)
    }

    pub fn lower(&self) -> Result<OauthPlan, Mistake> {
        let expires_in = self.lifetime();
        self.expires_in.require(expires_in.as_secs() > 0, "a token lasts at least a second")?;
        let mut quirks: Vec<OauthQuirk> = Vec::new();
        for written in &self.quirks {
            let quirk = written.get();
            if let Some(other) = quirks.iter().find(|other| other.row().topic == quirk.row().topic) {
                return Err(super::quirks_clash(other, written));
            }
            quirks.push(quirk);
        }
        Ok(OauthPlan { expires_in, user: self.user, quirks })
    }
}

/// Nothing, unless a server has `oauth`.
pub fn outline<'a>(
    servers: impl Iterator<Item = (&'a String, &'a Located<Oauth>)>,
    expect: &Located<OauthExpect>,
) -> Result<Option<OauthOutline>, Mistake> {
    let protected = |(name, oauth): (&String, &Located<Oauth>)| {
        let quirks = oauth.quirks.iter().map(Located::get).collect();
        let expires_in_ms = oauth.lifetime().as_millis() as u64;
        (name.clone(), ProtectedServer { expires_in_ms, user: oauth.user, quirks, at: oauth.location() })
    };
    let counts = [(Grant::SignIn, &expect.sign_ins), (Grant::Refresh, &expect.refreshes)]
        .into_iter()
        .filter_map(|(grant, count)| Some((grant, ExpectedCount { count: count.get()?, at: count.location() })));
    let outline = OauthOutline { servers: servers.map(protected).collect(), counts: counts.collect() };
    values::not_empty(expect, outline.counts.len())?;
    expect.require(!expect.is_written() || !outline.servers.is_empty(), "no server has `oauth`")?;
    Ok((!outline.servers.is_empty()).then_some(outline))
}

/// Makes each server's tokens a secret with an empty `may_reach`. The guest itself allows their proper use.
pub fn plant_tokens(oauth: Option<&OauthOutline>, plan: &mut OutsidePlan, outline: &mut OutsideOutline) {
    for secret in oauth.iter().flat_map(|oauth| oauth.servers.keys()).map(|server| token_secret(server)) {
        plan.secrets.entry(secret.clone()).or_default();
        outline.secrets.entry(secret).or_default();
    }
}
