//! What the client asks of an issuer by itself: an id, and tokens.

use anyhow::{Context, Result};
use axum::http::{HeaderValue, Method, Request, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use url::form_urlencoded::{Serializer, byte_serialize};

use super::browser::Code;
use super::discovery::Discovered;
use super::{OauthConfig, web};
use crate::protocol::oauth::FORM;

const BASIC: &str = "client_secret_basic";
const POST: &str = "client_secret_post";

#[derive(Clone)]
pub struct Credentials {
    pub id: String,
    secret: Option<String>,
    /// How the secret is sent.
    method: String,
}

pub struct Tokens {
    pub authorization: HeaderValue,
    refresh: Option<String>,
}

/// In MCP's order: an id that was given beforehand, a URL, and last a registration.
pub async fn identify(
    Discovered { issuer, .. }: &Discovered,
    config: &OauthConfig,
    redirect: &str,
) -> Result<Credentials> {
    let first_offered = |methods: &[&'static str]| {
        let is_offered = |method: &&str| issuer.token_endpoint_auth_methods_supported.iter().any(|own| own == method);
        methods.iter().copied().find(is_offered).unwrap_or(BASIC)
    };
    let url = config.client_metadata_url.as_ref().filter(|_| issuer.client_id_metadata_document_supported);
    if let Some(id) = config.client_id.as_ref().or(url) {
        let method = first_offered(&[BASIC, POST]).to_owned();
        return Ok(Credentials { id: id.clone(), secret: config.client_secret.clone(), method });
    }
    let endpoint = issuer.registration_endpoint.as_ref().context("the issuer wants an id that was given beforehand")?;
    let method = first_offered(&["none", BASIC, POST]);
    let registration = json!({
        "client_name": "proof",
        "application_type": "native",
        "redirect_uris": [redirect],
        "response_types": ["code"],
        "grant_types": ["authorization_code", "refresh_token"],
        "token_endpoint_auth_method": method,
    });
    let request = Request::builder().method(Method::POST).header(header::CONTENT_TYPE, "application/json");
    let client = web::fetch(endpoint, request, registration.to_string()).await?;
    Ok(Credentials {
        id: text(&client, "client_id").context("the issuer gave no `client_id`")?,
        secret: text(&client, "client_secret"),
        method: text(&client, "token_endpoint_auth_method").unwrap_or(method.to_owned()),
    })
}

pub async fn redeem(found: &Discovered, credentials: &Credentials, code: &Code) -> Result<Tokens> {
    let form = [
        ("grant_type", "authorization_code"),
        ("code", &code.code),
        ("code_verifier", &code.verifier),
        ("redirect_uri", &code.redirect),
    ];
    ask_for_tokens(found, credentials, form.into()).await
}

pub async fn refresh(found: &Discovered, credentials: &Credentials, old: &Tokens) -> Result<Tokens> {
    let token = old.refresh.as_deref().context("there is no refresh token")?;
    let new =
        ask_for_tokens(found, credentials, vec![("grant_type", "refresh_token"), ("refresh_token", token)]).await?;
    Ok(Tokens { refresh: new.refresh.or(old.refresh.clone()), ..new })
}

async fn ask_for_tokens<'a>(
    found: &'a Discovered,
    client: &'a Credentials,
    mut form: Vec<(&'a str, &'a str)>,
) -> Result<Tokens> {
    let mut request = Request::builder().method(Method::POST).header(header::CONTENT_TYPE, FORM);
    form.push(("resource", &found.resource));
    match (&client.secret, client.method.as_str()) {
        (Some(secret), BASIC) => {
            let pair = [&client.id, secret].map(|part| byte_serialize(part.as_bytes()).collect::<String>()).join(":");
            request = request.header(header::AUTHORIZATION, format!("Basic {}", BASE64_STANDARD.encode(pair)));
        }
        (Some(secret), POST) => form.extend([("client_id", &*client.id), ("client_secret", secret)]),
        _ => form.push(("client_id", &client.id)),
    }
    let body = Serializer::new(String::new()).extend_pairs(form).finish();
    let answer = web::fetch(&found.issuer.token_endpoint, request, body).await?;
    let access = text(&answer, "access_token").context("the issuer gave no `access_token`")?;
    Ok(Tokens { authorization: format!("Bearer {access}").parse()?, refresh: text(&answer, "refresh_token") })
}

fn text(answer: &Value, key: &str) -> Option<String> {
    answer[key].as_str().map(str::to_owned)
}
