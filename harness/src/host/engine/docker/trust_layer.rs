//! The image for scenarios that inspect.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::json;

use super::Docker;
use crate::contract::AUTHORITY_FILE;
use crate::host::engine::{ArchiveBuilder, trust};
use crate::plumbing::digest;

impl Docker {
    /// The id of a cached image in which each file of trusted certificates is a link to the scenario's authority.
    pub(super) async fn with_trust(self: &Arc<Self>, image_id: &str) -> Result<String> {
        let key = format!("trust-{}", digest::of_json(json!(image_id)));
        if let Some(cached) = self.cached(&key).await? {
            return Ok(cached.id);
        }
        let image = self.find(image_id).await?.context("the image has gone")?;
        let (container, mut archive) = (self.unstarted(&image).await?, ArchiveBuilder::new()?);
        for bundle in trust::bundles(&[]) {
            if !container.read(&bundle.to_string_lossy()).await?.is_empty() {
                archive.add_link(bundle.strip_prefix("/")?, AUTHORITY_FILE)?;
            }
        }
        container.upload(archive.finish()?).await?;
        let made = container.commit(&image, &key).await?;
        container.remove().await;
        Ok(made.id)
    }
}
