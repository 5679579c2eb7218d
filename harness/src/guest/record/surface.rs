//! Records what the model is told: a digest for the evidence, and the content for a snapshot.

use serde_json::Value;

use super::recorder::Recorder;
use crate::contract::{EventKind, Frame, SurfaceDigest, SurfaceKey};
use crate::plumbing::digest;

/// The recorder's memory of the surface.
#[derive(Default)]
pub struct SurfaceLog;

impl Recorder {
    pub fn surface(&self, key: SurfaceKey, content: Value) {
        self.event(EventKind::Surface(SurfaceDigest { key: key.clone(), sha256: digest::of_json(content.clone()) }));
        self.frame(&Frame::Surface { key, content });
    }
}
