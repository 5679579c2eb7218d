//! What passes between the provider and the script: requests one way, and replies the other.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::response::Response;
use tokio::sync::{mpsc, oneshot};

use crate::contract::{ConversationId, ModelQuirk, RequestId, RequestKind};
use crate::protocol::model::{Received, Reply, Tool};

/// A conversation that has begun, and its requests as they come.
pub struct Opening {
    pub conversation: ConversationId,
    /// Its place in the scenario's list. The main one has none.
    pub declared: Option<usize>,
    pub inbox: mpsc::UnboundedReceiver<Incoming>,
}

pub enum Incoming {
    Waiting(Waiting),
    /// It has been refused as too long, but shows what the agent meant to tell the model.
    Overflowed(Arc<ModelRequest>),
    /// A side request has been answered, in which the model could have called these.
    SideTools(Vec<Tool>),
}

/// A request for a completion.
pub struct ModelRequest {
    pub id: RequestId,
    pub conversation: Option<ConversationId>,
    pub received: Received,
    pub(super) endpoint: String,
    pub(super) is_delivered: AtomicBool,
}

impl ModelRequest {
    pub fn is_delivered(&self) -> bool {
        self.is_delivered.load(Relaxed)
    }
}

/// A request that waits for its answer.
pub struct Waiting {
    pub request: Arc<ModelRequest>,
    pub(super) response: oneshot::Sender<Response>,
}

impl Waiting {
    /// Keeps the agent waiting for as long as it does.
    pub fn leave_unanswered(mut self) {
        tokio::spawn(async move { self.response.closed().await });
    }
}

/// A reply, and how it came about.
#[derive(Clone)]
pub struct ChosenReply {
    pub kind: RequestKind,
    pub reply: Reply,
    /// The step that it belongs to, and that step's quirks.
    pub step: Option<usize>,
    pub quirks: Vec<ModelQuirk>,
    pub delay: Option<Duration>,
}

impl ChosenReply {
    pub fn of_no_step(kind: RequestKind, reply: Reply) -> Self {
        Self { kind, reply, step: None, quirks: Vec::new(), delay: None }
    }
}
