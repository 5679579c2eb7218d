//! A daemon behind ssh. bollard's own connector takes no port, and its master process outlives a killed proof.

use std::io;
use std::process::Stdio;

use bollard::BollardRequest;
use bollard::errors::Error;
use hyper::Response;
use hyper::body::Incoming;
use hyper::header::{HOST, HeaderValue};
use hyper_util::rt::TokioIo;
use tokio::process::Command;

/// Sends one request through an ssh of its own, which ends when the connection does.
pub async fn send(url: String, mut request: BollardRequest) -> Result<Response<Incoming>, Error> {
    let mut command = Command::new("ssh");
    command.args(["-T", "--", &url, "docker", "system", "dial-stdio"]);
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut ssh = started.map_err(|error| io::Error::other(format!("cannot start ssh: {error}")))?;
    let pipes = tokio::io::join(ssh.stdout.take().expect("piped"), ssh.stdin.take().expect("piped"));
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(pipes)).await?;
    tokio::spawn(connection.with_upgrades());
    request.headers_mut().insert(HOST, HeaderValue::from_static("docker"));
    match sender.send_request(request).await {
        Ok(response) => Ok(response),
        Err(error) => {
            let said = ssh.wait_with_output().await?.stderr;
            Err(io::Error::other(format!("{error}; ssh said: {}", String::from_utf8_lossy(&said).trim())).into())
        }
    }
}
