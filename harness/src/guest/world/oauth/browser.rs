//! The user's browser: it opens a link, and follows redirects as long as they stay on loopback.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::body::Body;
use axum::http::{Request, Response, header};
use hyper::body::Incoming;
use url::Url;

use crate::contract::layout::{BROWSER_FOLDER, role};
use crate::contract::{Environment, Sandbox};
use crate::guest::sensor::files::Planted;
use crate::loopback;

const MAX_REDIRECTS: usize = 20;
/// No user is so quick that the client could not start to listen first. All tries fit in the grace for orphans.
const TRIES: u32 = 20;
const PAUSE: Duration = Duration::from_millis(50);

/// Makes it `$BROWSER` and `xdg-open`. Like a real one, it returns at once and goes on in the background.
pub fn install(sandbox: &Sandbox, planted: &mut Planted, environment: &mut Environment) -> Result<()> {
    let command = shlex::try_join(sandbox.proof.iter().map(String::as_str).chain([role::BROWSER]))?;
    let script = format!("#!/bin/sh\ntrap '' HUP\n{command} \"$@\" </dev/null >/dev/null 2>&1 &\n");
    for name in ["browser", "xdg-open"] {
        planted.write_program(Path::new(BROWSER_FOLDER).join(name), script.clone())?;
    }
    environment.insert("BROWSER".into(), format!("{BROWSER_FOLDER}/browser"));
    environment.entry("PATH".into()).and_modify(|path| *path = format!("{BROWSER_FOLDER}:{path}"));
    Ok(())
}

pub fn main(link: &str) -> Result<()> {
    crate::plumbing::runtime()?.block_on(async {
        let mut url: Url = link.parse().context("the link is not a URL")?;
        for _ in 0..MAX_REDIRECTS {
            let response = get(&url).await?;
            let Some(location) =
                response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection())
            else {
                return loopback::read_body(Body::new(response.into_body())).await.map(drop);
            };
            url = url.join(location.to_str()?)?;
        }
        bail!("the link redirects without end")
    })
}

async fn get(url: &Url) -> Result<Response<Incoming>> {
    let (uri, mut tries) = (url.as_str().parse()?, 1);
    loop {
        let request = Request::builder().header(header::ACCEPT, "text/html").header(header::CONNECTION, "close");
        match loopback::send(&uri, request.body(Body::empty())?).await {
            Err(error) if tries < TRIES && error.is::<std::io::Error>() => tries += 1,
            answered => return answered,
        }
        tokio::time::sleep(PAUSE).await;
    }
}
