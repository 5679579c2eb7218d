//! Removes what proof has left on a daemon.

use std::collections::HashMap;

use anyhow::Result;
use bollard::models::ImageSummary;
use bollard::query_parameters::{ListImagesOptions, RemoveImageOptions, RemoveVolumeOptions};

use super::images::cache_key;
use super::{CACHE_LABEL, DOWNLOADS_VOLUME, Docker, RUN_LABEL, remove_containers};

impl Docker {
    /// Removes proof's stopped containers, its downloads, and its images but those of `keys_in_use`.
    /// Counts the containers and the images.
    pub async fn clean(&self, keys_in_use: &[String]) -> Result<(usize, usize)> {
        let mut containers = 0;
        // A live run has containers that are about to be started, or saved.
        if keys_in_use.is_empty() {
            containers = remove_containers(&self.client, RUN_LABEL.to_owned(), &["created", "exited"]).await?;
        }
        // The daemon refuses if there is none, or while a container has it.
        let _ = self.client.remove_volume(DOWNLOADS_VOLUME, None::<RemoveVolumeOptions>).await;

        let before = self.own_images().await?.len();
        // An image cannot go before those that are built on it, so go round until nothing more does.
        loop {
            let mut progressed = false;
            for name in self.own_images().await?.into_iter().flat_map(|image| removable_names(image, keys_in_use)) {
                progressed |= self.client.remove_image(&name, None::<RemoveImageOptions>, None).await.is_ok();
            }
            if !progressed {
                return Ok((containers, before.saturating_sub(self.own_images().await?.len())));
            }
        }
    }

    async fn own_images(&self) -> Result<Vec<ImageSummary>> {
        let filters = Some(HashMap::from([("label".to_owned(), vec![CACHE_LABEL.to_owned()])]));
        Ok(self.client.list_images(Some(ListImagesOptions { filters, ..ListImagesOptions::default() })).await?)
    }
}

fn removable_names(image: ImageSummary, keys_in_use: &[String]) -> Vec<String> {
    let mut tags: Vec<String> = image.repo_tags.into_iter().filter(|tag| tag != "<none>:<none>").collect();
    if tags.is_empty() {
        // A rebuild takes the name from an image that a live run may still be using.
        return if keys_in_use.is_empty() { vec![image.id] } else { Vec::new() };
    }
    // An image that someone built on one of proof's inherits the label, but has a name of its own.
    tags.retain(|tag| cache_key(tag).is_some_and(|key| !keys_in_use.iter().any(|used| used == key)));
    tags
}
