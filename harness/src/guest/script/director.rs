//! The guest's end of the line on which the script directs the `direct` agent.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::SocketAddr;

use anyhow::Result;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Mutex;

use crate::contract::{
    Action, BRIEFING_VARIABLE, Briefing, ClientConduct, DIRECTIVES_SOCKET, Directive, Environment, Report, Scenario,
    Step,
};

pub struct Director {
    listener: UnixListener,
    line: Mutex<Option<BufReader<UnixStream>>>,
}

impl Director {
    /// Nothing, unless the agent is `direct` and a step has a directive for it. The agent is told in its `environment`.
    pub fn new(scenario: &Scenario, environment: &mut Environment) -> Result<Option<Self>> {
        let clients = || scenario.all_steps().flat_map(Step::calls).map(|call| &call.client);
        let has_directives = clients().any(|client| *client != ClientConduct::default())
            || scenario.all_steps().any(|step| matches!(step.action, Action::Request(_) | Action::Idle(_)));
        if !has_directives || !scenario.agent.is_direct() {
            return Ok(None);
        }
        let briefing = Briefing { answers_sampling: clients().any(|client| client.sample.is_some()) };
        environment.insert(BRIEFING_VARIABLE.to_owned(), json!(briefing).to_string());
        let listener =
            std::os::unix::net::UnixListener::bind_addr(&SocketAddr::from_abstract_name(DIRECTIVES_SOCKET)?)?;
        listener.set_nonblocking(true)?;
        Ok(Some(Self { listener: UnixListener::from_std(listener)?, line: Mutex::default() }))
    }

    /// Call this while the agent waits for the model, as it has connected by then.
    /// If the agent ends, this waits for ever.
    pub async fn direct(&self, directive: &Directive) -> Result<Report> {
        let (mut line, said) = (self.line.lock().await, format!("{}\n", json!(directive)));
        loop {
            // A line that is dead was an earlier run's.
            if let Some(stream) = &mut *line {
                let mut report = String::new();
                if stream.write_all(said.as_bytes()).await.is_ok()
                    && matches!(stream.read_line(&mut report).await, Ok(1..))
                {
                    return Ok(serde_json::from_str(&report)?);
                }
            }
            *line = Some(BufReader::new(self.listener.accept().await?.0));
        }
    }
}
