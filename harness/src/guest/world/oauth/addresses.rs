//! Where a server's metadata and its issuer's endpoints are. All are at the listener's origin.

use crate::contract::OauthQuirk;
use crate::contract::layout::MOCK_PORT;
use crate::protocol::oauth::{ISSUER_METADATA, OPENID_METADATA, RESOURCE_METADATA};

#[derive(Clone, Copy, PartialEq)]
pub enum Endpoint {
    ResourceMetadata,
    IssuerMetadata,
    Keys,
    Register,
    Authorize,
    Token,
}

/// Which of a server's issuers. There is a successor only under the quirk `new-issuer`, which moves the server to it.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Generation {
    #[default]
    First,
    Successor,
}

pub struct Addresses {
    server: String,
    server_path: String,
    quirks: Vec<OauthQuirk>,
    is_at_root: bool,
}

fn url(path: &str) -> String {
    format!("http://127.0.0.1:{MOCK_PORT}{path}")
}

impl Addresses {
    pub fn new(server: &str, server_path: &str, quirks: &[OauthQuirk], may_be_at_root: bool) -> Self {
        // A client that misses the server's metadata tries the root, and must not find the issuer there by luck.
        let with_path = [OauthQuirk::IssuerPath, OauthQuirk::OpenidAppended, OauthQuirk::OwnMetadataUrl];
        let is_at_root = may_be_at_root && !with_path.iter().any(|quirk| quirks.contains(quirk));
        Self { server: server.to_owned(), server_path: server_path.to_owned(), quirks: quirks.to_vec(), is_at_root }
    }

    fn has(&self, quirk: OauthQuirk) -> bool {
        self.quirks.contains(&quirk)
    }

    /// The `resource` in the server's metadata. By RFC 9728, metadata at the origin's root names the origin.
    pub fn resource(&self) -> String {
        url(if self.has(OauthQuirk::RootMetadata) { "" } else { &self.server_path })
    }

    /// An origin is the same URL with or without its `/`.
    pub fn is_resource(&self, given: &str) -> bool {
        given == url(&self.server_path)
            || self.has(OauthQuirk::RootMetadata) && [url(""), url("/")].contains(&given.to_owned())
    }

    pub fn issuer(&self, generation: Generation) -> String {
        url(&self.issuer_path(generation))
    }

    fn issuer_path(&self, generation: Generation) -> String {
        match generation {
            Generation::Successor => format!("/new-issuer/{}", self.server),
            Generation::First if self.is_at_root => String::new(),
            Generation::First => format!("/issuer/{}", self.server),
        }
    }

    pub fn url_of(&self, endpoint: Endpoint, generation: Generation) -> String {
        url(&self.path_of(endpoint, generation))
    }

    /// The endpoints are not where a client would guess them, so it has to read the metadata.
    fn path_of(&self, endpoint: Endpoint, generation: Generation) -> String {
        let issuer = self.issuer_path(generation);
        match endpoint {
            Endpoint::ResourceMetadata if self.has(OauthQuirk::RootMetadata) => RESOURCE_METADATA.to_owned(),
            Endpoint::ResourceMetadata if self.has(OauthQuirk::OwnMetadataUrl) => format!("/about/{}", self.server),
            Endpoint::ResourceMetadata => format!("{RESOURCE_METADATA}{}", self.server_path),
            Endpoint::IssuerMetadata if self.has(OauthQuirk::Openid) => format!("{OPENID_METADATA}{issuer}"),
            Endpoint::IssuerMetadata if self.has(OauthQuirk::OpenidAppended) => format!("{issuer}{OPENID_METADATA}"),
            Endpoint::IssuerMetadata => format!("{ISSUER_METADATA}{issuer}"),
            Endpoint::Keys => format!("{issuer}/oauth/keys"),
            Endpoint::Register => format!("{issuer}/oauth/register"),
            Endpoint::Authorize => format!("{issuer}/oauth/authorize"),
            Endpoint::Token => format!("{issuer}/oauth/token"),
        }
    }

    /// The endpoint at a path, and the issuer that it belongs to.
    pub fn endpoint(&self, path: &str) -> Option<(Endpoint, Generation)> {
        use Endpoint::*;
        let issuers =
            [Generation::First].into_iter().chain(self.has(OauthQuirk::NewIssuer).then_some(Generation::Successor));
        let endpoints = [ResourceMetadata, IssuerMetadata, Keys, Register, Authorize, Token];
        issuers
            .flat_map(|generation| endpoints.map(|endpoint| (endpoint, generation)))
            .find(|(endpoint, generation)| self.path_of(*endpoint, *generation) == path)
    }
}
