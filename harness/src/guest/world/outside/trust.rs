//! How the subject's programs are told to trust the scenario's authority.

use indexmap::IndexMap;

use crate::contract::{AUTHORITY_FILE, Environment, Server, ServerKind};

/// Each of these names the certificates that some family of clients trusts.
const TRUST_VARIABLES: [&str; 10] = [
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "DENO_CERT",
    "AWS_CA_BUNDLE",
    "HTTPLIB2_CA_CERTS",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
];

pub struct Trust {
    /// There is one only under inspection.
    pub(super) has_authority: bool,
}

impl Trust {
    /// Variables for the agent, the services and `run` steps.
    pub fn environment(&self) -> Environment {
        let names = TRUST_VARIABLES.into_iter().filter(|_| self.has_authority);
        names.map(|name| (name.to_owned(), AUTHORITY_FILE.to_owned())).collect()
    }

    /// The servers with those variables among the ones that the agent is told to give them. It gives them few others.
    pub fn given_to(&self, servers: &IndexMap<String, Server>) -> IndexMap<String, Server> {
        let mut servers = servers.clone();
        for server in servers.values_mut().filter(|server| matches!(server.kind, ServerKind::Command(_))) {
            for (name, value) in self.environment() {
                server.env.0.entry(name).or_insert(Some(value));
            }
        }
        servers
    }
}
