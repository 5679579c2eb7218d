//! Finds a server's issuer, and checks what both say of themselves.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use axum::http::Request;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::challenge::Challenge;
use super::web;
use crate::protocol::oauth::{ISSUER_METADATA, OPENID_METADATA, RESOURCE_METADATA};

pub struct Discovered {
    /// What tokens are asked for.
    pub resource: String,
    /// Those that the server lists.
    pub scopes: BTreeSet<String>,
    pub issuer: IssuerMetadata,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResourceMetadata {
    resource: String,
    authorization_servers: Vec<String>,
    scopes_supported: BTreeSet<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct IssuerMetadata {
    pub issuer: String,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    pub registration_endpoint: Option<String>,
    pub scopes_supported: BTreeSet<String>,
    pub token_endpoint_auth_methods_supported: Vec<String>,
    pub client_id_metadata_document_supported: bool,
    pub authorization_response_iss_parameter_supported: bool,
    code_challenge_methods_supported: Vec<String>,
}

pub async fn discover(server: &Url, challenge: &Challenge) -> Result<Discovered> {
    let (origin, path) = origin_and_path(server);
    let places = match &challenge.metadata_url {
        Some(url) => vec![url.clone()],
        None => vec![format!("{origin}{RESOURCE_METADATA}{path}"), format!("{origin}{RESOURCE_METADATA}")],
    };
    let about: ResourceMetadata =
        serde_json::from_value(first_document(&places).await.context("the server has no metadata")?)?;
    let is_own = about.resource.parse().is_ok_and(|resource| covers(&resource, server));
    ensure!(is_own, "the server's metadata is for another resource, {}", about.resource);
    let name = about.authorization_servers.first().context("the server's metadata names no issuer")?;
    Ok(Discovered { issuer: issuer_metadata(name).await?, resource: about.resource, scopes: about.scopes_supported })
}

async fn issuer_metadata(name: &str) -> Result<IssuerMetadata> {
    let (origin, path) = origin_and_path(&name.parse()?);
    let mut places = vec![
        format!("{origin}{ISSUER_METADATA}{path}"),
        format!("{origin}{OPENID_METADATA}{path}"),
        format!("{origin}{path}{OPENID_METADATA}"),
    ];
    places.dedup();
    let about: IssuerMetadata =
        serde_json::from_value(first_document(&places).await.context("the issuer has no metadata")?)?;
    ensure!(about.issuer == name, "the metadata of {name} is for another issuer, {}", about.issuer);
    ensure!(
        about.code_challenge_methods_supported.iter().any(|method| method == "S256"),
        "the issuer has no PKCE with S256"
    );
    Ok(about)
}

/// The path has no last `/`.
fn origin_and_path(url: &Url) -> (String, String) {
    (url.origin().ascii_serialization(), url.path().trim_end_matches('/').to_owned())
}

/// Whether a resource is the server, or a part of its origin that holds it.
fn covers(resource: &Url, server: &Url) -> bool {
    resource.origin() == server.origin()
        && (origin_and_path(server).1 + "/").starts_with(&(origin_and_path(resource).1 + "/"))
}

async fn first_document(places: &[String]) -> Option<Value> {
    for url in places {
        if let Ok(document @ Value::Object(_)) = web::fetch(url, Request::builder(), String::new()).await {
            return Some(document);
        }
    }
    None
}
