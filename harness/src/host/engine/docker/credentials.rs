//! What `docker login` has stored for a registry.

use std::process::Stdio;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use bollard::auth::DockerCredentials;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::client_config;

/// The name under which Docker Hub's login is stored.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";
/// The user name with which a helper says that its secret is a token.
const TOKEN_USER: &str = "<token>";

/// The first part of an image's name is a registry only if it looks like a host.
pub fn registry_of(image: &str) -> &str {
    match image.split_once('/') {
        Some(("docker.io" | "index.docker.io", _)) => DOCKER_HUB,
        Some((first, _)) if first.contains(['.', ':']) || first == "localhost" => first,
        _ => DOCKER_HUB,
    }
}

fn host_of(address: &str) -> &str {
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    address.split('/').next().unwrap_or(address)
}

/// `DOCKER_AUTH_CONFIG`, which GitLab sets, comes before the client's file.
pub async fn for_registry(registry: &str) -> Result<Option<DockerCredentials>> {
    if let Some(text) = client_config::variable("DOCKER_AUTH_CONFIG") {
        let config = serde_json::from_str(&text).ok().context("DOCKER_AUTH_CONFIG is not JSON")?;
        if let Some(found) = from_config(&config, registry).await? {
            return Ok(Some(found));
        }
    }
    from_config(&client_config::read(), registry).await
}

/// As for the client, a registry's own helper comes first, then the general one, and otherwise the stored login.
async fn from_config(config: &Value, registry: &str) -> Result<Option<DockerCredentials>> {
    let helper = config["credHelpers"][registry].as_str().or(config["credsStore"].as_str());
    let found = match helper.filter(|helper| !helper.is_empty()) {
        Some(helper) => from_helper(&format!("docker-credential-{helper}"), registry).await?,
        None => from_file(&config["auths"], registry)?,
    };
    Ok(found.map(|found| DockerCredentials { serveraddress: Some(registry.to_owned()), ..found }))
}

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

fn from_file(logins: &Value, registry: &str) -> Result<Option<DockerCredentials>> {
    let mut logins = logins.as_object().into_iter().flatten();
    let Some((_, login)) = logins.find(|(address, _)| host_of(address) == host_of(registry)) else { return Ok(None) };
    let decoded = BASE64_STANDARD.decode(text(&login["auth"]).unwrap_or_default()).ok();
    let decoded = decoded.and_then(|bytes| String::from_utf8(bytes).ok()).context("its `auth` is not base64")?;
    let (username, password) = match decoded.split_once(':') {
        Some((username, password)) => (Some(username.to_owned()), Some(password.to_owned())),
        None => (text(&login["username"]), text(&login["password"])),
    };
    let (identitytoken, registrytoken) = (text(&login["identitytoken"]), text(&login["registrytoken"]));
    Ok(Some(DockerCredentials { username, password, identitytoken, registrytoken, ..Default::default() }))
}

async fn from_helper(program: &str, registry: &str) -> Result<Option<DockerCredentials>> {
    let mut command = Command::new(program);
    command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    let mut helper = command.spawn().with_context(|| format!("cannot run {program}"))?;
    helper.stdin.take().context("no input")?.write_all(registry.as_bytes()).await?;
    let output = helper.wait_with_output().await?;
    if !output.status.success() {
        if String::from_utf8_lossy(&output.stdout).contains("credentials not found") {
            return Ok(None);
        }
        bail!("{program} failed ({})", output.status);
    }
    let login: Value = serde_json::from_slice(&output.stdout).with_context(|| format!("{program} gave no JSON"))?;
    Ok(Some(match (text(&login["Username"]), text(&login["Secret"])) {
        (Some(user), identitytoken) if user == TOKEN_USER => DockerCredentials { identitytoken, ..Default::default() },
        (username, password) => DockerCredentials { username, password, ..Default::default() },
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_goes_only_to_its_own_registry() {
        let logins = serde_json::json!({
            "https://index.docker.io/v1/": { "auth": BASE64_STANDARD.encode("hub:a:b") },
            "https://images.test:5000/v2/": { "auth": BASE64_STANDARD.encode("own:c") },
        });
        let user = |image| from_file(&logins, registry_of(image)).unwrap().and_then(|login| login.username);
        for image in ["python:3.12", "team/app", "docker.io/team/app"] {
            assert_eq!(user(image).as_deref(), Some("hub"));
        }
        assert_eq!(user("images.test:5000/team/app:1").as_deref(), Some("own"));
        assert_eq!(user("images.test/app"), None);
        assert_eq!(user("localhost/app"), None);
    }
}
