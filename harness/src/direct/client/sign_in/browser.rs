//! Sends the user to the issuer in a browser, and takes the answer on loopback.

use std::collections::{BTreeSet, HashMap};
use std::net::Ipv4Addr;
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::process::Command;
use url::Url;

use super::discovery::Discovered;
use crate::plumbing::digest;
use crate::protocol::oauth::code_challenge;

const PAGE: &[u8] =
    b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\nYou can close this page.\n";

pub struct Callback {
    listener: TcpListener,
    pub url: String,
}

/// A code, with what it takes to redeem it.
pub struct Code {
    pub code: String,
    pub verifier: String,
    pub redirect: String,
}

impl Callback {
    pub async fn listen() -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        Ok(Self { url: format!("http://{}/callback", listener.local_addr()?), listener })
    }

    pub async fn ask_user(self, found: &Discovered, client: &str, scopes: &BTreeSet<String>) -> Result<Code> {
        let (state, verifier, issuer) = (digest::random(16), digest::random(32), &found.issuer);
        let mut link: Url =
            issuer.authorization_endpoint.parse().context("the issuer has no `authorization_endpoint`")?;
        link.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", client),
            ("redirect_uri", &self.url),
            ("state", &state),
            ("code_challenge", &code_challenge(&verifier)),
            ("code_challenge_method", "S256"),
            ("resource", &found.resource),
        ]);
        if !scopes.is_empty() {
            link.query_pairs_mut().append_pair("scope", &Vec::from_iter(scopes.iter().cloned()).join(" "));
        }
        let browser = std::env::var("BROWSER").unwrap_or("xdg-open".to_owned());
        Command::new(browser).arg(link.as_str()).stdin(Stdio::null()).spawn().context("cannot open a browser")?;

        let mut answer = self.answer().await?;
        ensure!(answer.get("state") == Some(&state), "the answer is for another request");
        match answer.get("iss") {
            Some(iss) => ensure!(*iss == issuer.issuer, "the answer is from another issuer, {iss}"),
            None => ensure!(!issuer.authorization_response_iss_parameter_supported, "the answer names no issuer"),
        }
        match answer.remove("code") {
            Some(code) => Ok(Code { code, verifier, redirect: self.url }),
            None => bail!("the issuer answered {}", answer.get("error").map_or("without a code", String::as_str)),
        }
    }

    /// The query of the browser's request.
    async fn answer(&self) -> Result<HashMap<String, String>> {
        let mut lines = BufReader::new(self.listener.accept().await?.0).lines();
        let request_line = lines.next_line().await?.unwrap_or_default();
        while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}
        // The answer counts even if the browser has gone.
        let _ = lines.get_mut().write_all(PAGE).await;
        let target = request_line.split(' ').nth(1).context("the browser sent no request")?;
        Ok(self.url.parse::<Url>()?.join(target)?.query_pairs().into_owned().collect())
    }
}
