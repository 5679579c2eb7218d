//! Records what the agent tells the model about itself, for snapshots and baselines.

use serde_json::json;

use crate::contract::{ConversationId, Owner, SurfaceKey, SurfaceKind};
use crate::guest::model::offer::Offer;
use crate::guest::record::recorder::Recorder;
use crate::protocol::model::{Request, Role, Tool, ToolKind};

/// One conversation's part of the agent's surface.
pub struct AgentSurface {
    conversation: ConversationId,
    has_seen_system_prompt: bool,
}

fn key(kind: SurfaceKind, name: Option<String>) -> SurfaceKey {
    SurfaceKey { owner: Owner::Agent, kind, name }
}

impl AgentSurface {
    pub fn new(conversation: ConversationId) -> Self {
        Self { conversation, has_seen_system_prompt: false }
    }

    /// For each request.
    pub fn record_request(&mut self, request: &Request, recorder: &Recorder) {
        if self.conversation.is_main() && !std::mem::replace(&mut self.has_seen_system_prompt, true) {
            let system = request.messages.iter().filter(|message| message.role == Role::System);
            let texts: Vec<&str> = system.map(|message| message.text.as_str()).collect();
            if !texts.is_empty() {
                recorder.surface(key(SurfaceKind::SystemPrompt, None), texts.join("\n\n").into());
            }
        }
    }

    /// Each time that the offer changes.
    pub fn record_offer(&mut self, offer: &Offer, recorder: &Recorder) {
        for (tool, _) in offer.tools().filter(|(_, origin)| origin.is_none()) {
            let Tool { description, schema, kind, .. } = tool;
            let (kind, content) = match kind {
                ToolKind::Hosted => (SurfaceKind::HostedTool, json!({ "settings": schema })),
                _ => (SurfaceKind::Tool, json!({ "description": description, "inputSchema": schema })),
            };
            recorder.surface(key(kind, Some(tool.full_name())), content);
        }
    }
}
