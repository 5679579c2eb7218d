//! What a server and its issuer say of themselves.

use serde_json::{Value, json};

use super::addresses::{Endpoint, Generation};
use super::{Issuer, READ, WRITE};
use crate::contract::{OauthEvent, OauthQuirk};

/// The wrong issuer or server that faulty metadata and answers name. Nothing answers there.
pub const STRANGER: &str = "https://other.test";

impl Issuer {
    pub(super) fn resource_metadata(&self) -> Value {
        self.event(OauthEvent::ResourceMetadataRead);
        json!({
            "resource": if self.has(OauthQuirk::WrongResource) { format!("{STRANGER}/mcp") } else { self.addresses.resource() },
            "authorization_servers": [self.addresses.issuer(self.current_generation())],
            "scopes_supported": [READ],
            "bearer_methods_supported": ["header"],
        })
    }

    pub(super) fn issuer_metadata(&self, generation: Generation) -> Value {
        self.event(OauthEvent::IssuerMetadataRead);
        let url = |endpoint| json!(self.addresses.url_of(endpoint, generation));
        let issuer =
            if self.has(OauthQuirk::WrongIssuer) { STRANGER.to_owned() } else { self.addresses.issuer(generation) };
        let mut metadata = json!({
            "issuer": issuer,
            "authorization_endpoint": url(Endpoint::Authorize),
            "token_endpoint": url(Endpoint::Token),
            "scopes_supported": [READ, WRITE],
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "token_endpoint_auth_methods_supported": [self.authentication_method()],
        });
        let is_openid = self.has(OauthQuirk::Openid) || self.has(OauthQuirk::OpenidAppended);
        let optional = [
            ("registration_endpoint", !self.has(OauthQuirk::Preregistered), url(Endpoint::Register)),
            ("code_challenge_methods_supported", !self.has(OauthQuirk::NoPkce), json!(["S256"])),
            ("authorization_response_iss_parameter_supported", !self.has(OauthQuirk::NoIss), json!(true)),
            ("client_id_metadata_document_supported", self.has(OauthQuirk::ClientIdUrl), json!(true)),
            // OpenID Connect Discovery requires these three.
            ("jwks_uri", is_openid, url(Endpoint::Keys)),
            ("subject_types_supported", is_openid, json!(["public"])),
            ("id_token_signing_alg_values_supported", is_openid, json!(["RS256"])),
        ];
        for (key, _, value) in optional.into_iter().filter(|(_, is_there, _)| *is_there) {
            metadata[key] = value;
        }
        metadata
    }
}
