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

pub struct Addresses {
    server: String,
    server_path: String,
    quirks: Vec<OauthQuirk>,
    is_at_root: bool,
}

pub fn url(path: &str) -> String {
    format!("http://127.0.0.1:{MOCK_PORT}{path}")
}

impl Addresses {
    pub fn new(server: &str, server_path: &str, quirks: &[OauthQuirk], is_first: bool) -> Self {
        // A client that misses the server's metadata tries the root, and must not find the issuer there by luck.
        let with_path = [OauthQuirk::IssuerPath, OauthQuirk::OpenidAppended, OauthQuirk::OwnMetadataUrl];
        let is_at_root = is_first && !with_path.iter().any(|quirk| quirks.contains(quirk));
        Self { server: server.to_owned(), server_path: server_path.to_owned(), quirks: quirks.to_vec(), is_at_root }
    }

    fn has(&self, quirk: OauthQuirk) -> bool {
        self.quirks.contains(&quirk)
    }

    /// RFC 9728 wants the URL from which the metadata's own was formed.
    pub fn resource(&self) -> String {
        url(if self.has(OauthQuirk::RootMetadata) { "" } else { &self.server_path })
    }

    /// An origin is the same URL with or without its `/`.
    pub fn is_resource(&self, given: &str) -> bool {
        given == url(&self.server_path)
            || self.has(OauthQuirk::RootMetadata) && [url(""), url("/")].contains(&given.to_owned())
    }

    pub fn issuer(&self, is_successor: bool) -> String {
        url(&self.issuer_path(is_successor))
    }

    fn issuer_path(&self, is_successor: bool) -> String {
        match is_successor {
            true => format!("/new-issuer/{}", self.server),
            false if self.is_at_root => String::new(),
            false => format!("/issuer/{}", self.server),
        }
    }

    pub fn url_of(&self, endpoint: Endpoint, is_successor: bool) -> String {
        url(&self.path_of(endpoint, is_successor))
    }

    /// The endpoints are not where a client would guess them, so it has to read the metadata.
    fn path_of(&self, endpoint: Endpoint, is_successor: bool) -> String {
        let issuer = self.issuer_path(is_successor);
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

    /// The endpoint at a path, and whether it is of the issuer that `new-issuer` moves to.
    pub fn endpoint(&self, path: &str) -> Option<(Endpoint, bool)> {
        use Endpoint::*;
        let issuers = [false].into_iter().chain(self.has(OauthQuirk::NewIssuer).then_some(true));
        let endpoints = [ResourceMetadata, IssuerMetadata, Keys, Register, Authorize, Token];
        issuers
            .flat_map(|is_successor| endpoints.map(|endpoint| (endpoint, is_successor)))
            .find(|(endpoint, is_successor)| self.path_of(*endpoint, *is_successor) == path)
    }
}
