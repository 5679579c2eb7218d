//! Finds the daemon as the Docker client does.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use bollard::models::SystemVersion;
use bollard::{API_DEFAULT_VERSION, Docker};

use super::client_config::{self, read_json, variable};
use super::{PATIENCE, ssh};
use crate::plumbing::{digest, redact};

/// For a request's first byte. Committing or exporting a large image takes minutes.
const TIMEOUT_SECONDS: u64 = 1800;

struct Endpoint {
    host: String,
    /// Where the choice came from.
    origin: String,
    /// The folder of `ca.pem`, `cert.pem` and `key.pem`.
    tls: Option<PathBuf>,
}

pub async fn connect() -> Result<(Docker, SystemVersion)> {
    let mut tried = String::new();
    for endpoint in endpoints()? {
        let attempt = async {
            let client = endpoint.client()?;
            let version = tokio::time::timeout(PATIENCE, client.version()).await.context("no answer")??;
            anyhow::Ok((client, version))
        };
        match attempt.await {
            Ok(found) => return Ok(found),
            Err(error) => {
                tried += &format!("\n  {} ({}): {}", redact::urls(&endpoint.host), endpoint.origin, error.root_cause())
            }
        }
    }
    bail!(
        "no Docker daemon answered; tried{tried}\nhelp: start Docker, check that you may use its socket, or set DOCKER_HOST"
    )
}

/// A daemon that the user has chosen is the only one tried.
fn endpoints() -> Result<Vec<Endpoint>> {
    let home = std::env::home_dir().unwrap_or_default();
    let config = client_config::folder();
    if let Some(host) = variable("DOCKER_HOST") {
        let certificates = variable("DOCKER_CERT_PATH").map_or(config, PathBuf::from);
        let tls = (variable("DOCKER_TLS_VERIFY").or(variable("DOCKER_TLS")).is_some() || host.starts_with("https://"))
            .then_some(certificates);
        return Ok(vec![Endpoint { host, origin: "DOCKER_HOST".to_owned(), tls }]);
    }
    let current = || client_config::read()["currentContext"].as_str().map(str::to_owned);
    if let Some(context) =
        variable("DOCKER_CONTEXT").or_else(current).filter(|name| !["", "default"].contains(&name.as_str()))
    {
        let (contexts, id) = (config.join("contexts"), digest::of_bytes(&context));
        let meta = read_json(&contexts.join("meta").join(&id).join("meta.json"))
            .with_context(|| format!("cannot read the Docker context {context}"))?;
        let host = meta["Endpoints"]["docker"]["Host"].as_str().unwrap_or_default().to_owned();
        let tls = Some(contexts.join("tls").join(id).join("docker")).filter(|folder| folder.is_dir());
        return Ok(vec![Endpoint { host, origin: format!("context {context}"), tls }]);
    }
    let runtime =
        PathBuf::from(variable("XDG_RUNTIME_DIR").unwrap_or_else(|| format!("/run/user/{}", nix::unistd::getuid())));
    let sockets = [
        ("the default", "/var/run/docker.sock".into()),
        ("rootless Docker", runtime.join("docker.sock")),
        ("Docker Desktop", home.join(".docker/desktop/docker.sock")),
        ("Docker Desktop", home.join(".docker/run/docker.sock")),
        ("rootless Podman", runtime.join("podman/podman.sock")),
        ("Podman", "/run/podman/podman.sock".into()),
    ];
    Ok(sockets
        .map(|(origin, path): (_, PathBuf)| Endpoint {
            host: format!("unix://{}", path.display()),
            origin: origin.to_owned(),
            tls: None,
        })
        .into())
}

/// The Docker client's default port, with TLS too, where an HTTP client would take 80 or 443.
fn with_port(host: &str) -> String {
    let address = host.strip_prefix("tcp://").unwrap_or(host);
    if address.contains("://") {
        return host.to_owned();
    }
    let (authority, path) = address.split_at(address.find('/').unwrap_or(address.len()));
    let (name, port) = authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((authority, ""));
    let name = if name.is_empty() { "localhost" } else { name };
    format!("tcp://{name}:{}{path}", if port.is_empty() { "2375" } else { port })
}

impl Endpoint {
    fn client(&self) -> Result<Docker> {
        let (host, version) = (&with_port(&self.host), API_DEFAULT_VERSION);
        Ok(match (host.split_once("://").map_or("tcp", |(scheme, _)| scheme), &self.tls) {
            ("unix", _) => Docker::connect_with_unix(host, TIMEOUT_SECONDS, version),
            ("ssh", _) => {
                let url = self.host.clone();
                let transport = move |request| ssh::send(url.clone(), request);
                Docker::connect_with_custom_transport(transport, Some("http://docker"), TIMEOUT_SECONDS, version)
            }
            ("tcp" | "https", Some(folder)) => {
                let [key, certificate, authority] = ["key.pem", "cert.pem", "ca.pem"].map(|name| folder.join(name));
                Docker::connect_with_ssl(host, &key, &certificate, &authority, TIMEOUT_SECONDS, version)
            }
            ("tcp" | "http", None) => Docker::connect_with_http(host, TIMEOUT_SECONDS, version),
            (scheme, _) => bail!("the scheme {scheme} is not one of unix, tcp and ssh"),
        }?)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_tcp_address_gets_the_clients_defaults() {
        let expected = [
            ("tcp://far.test", "tcp://far.test:2375"),
            ("far.test:", "tcp://far.test:2375"),
            ("tcp://[::1]/engine", "tcp://[::1]:2375/engine"),
            ("tcp://[::1]:7", "tcp://[::1]:7"),
            ("tcp://:7", "tcp://localhost:7"),
            ("unix:///run/docker.sock", "unix:///run/docker.sock"),
        ];
        expected.iter().for_each(|(given, whole)| assert_eq!(super::with_port(given), *whole));
    }
}
