//! Proof's binary with its own loader and libraries, so that an image needs nothing of its own to run the guest.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::json;

use super::{Docker, Image};
use crate::contract::layout::{self, PROOF};
use crate::host::engine::ArchiveBuilder;
use crate::plumbing::digest;
use crate::sys;

const EXECUTABLE: &str = "/proc/self/exe";

fn in_layer(library: &Path) -> String {
    format!("{PROOF}/lib/{}", library.file_name().unwrap_or_default().display())
}

/// How to start proof in a container.
pub fn command() -> Vec<String> {
    let loader = sys::loaded_libraries()
        .into_iter()
        .find(|path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"ld-")));
    let through_loader =
        loader.into_iter().flat_map(|loader| [in_layer(&loader), "--library-path".to_owned(), format!("{PROOF}/lib")]);
    through_loader.chain([format!("{PROOF}/proof")]).collect()
}

/// Each file on the host, and its path in a container.
fn paths() -> Vec<(PathBuf, String)> {
    let libraries = sys::loaded_libraries().into_iter().map(|path| (path.clone(), in_layer(&path)));
    libraries.chain([(EXECUTABLE.into(), format!("{PROOF}/proof"))]).collect()
}

pub fn files() -> Result<ArchiveBuilder> {
    let mut archive = ArchiveBuilder::new()?;
    for (path, target) in paths() {
        archive.add_program(&path, target[1..].as_ref()).with_context(|| format!("cannot read {}", path.display()))?;
    }
    Ok(archive)
}

impl Docker {
    /// The id of a cached image that is `image` with the guest, and the subject's user, added.
    pub(super) async fn with_guest(self: &Arc<Self>, image: &Image) -> Result<String> {
        // Hashing the files would cost more than the rest of a short run's preparation.
        let stamp = |(path, target): (PathBuf, String)| {
            path.metadata().map(|file| json!([target, file.ino(), file.len(), file.mtime(), file.mtime_nsec()]))
        };
        let stamps = paths().into_iter().map(stamp).collect::<Result<Vec<_>, _>>()?;
        let key = format!("guest-{}", digest::of_json(json!([image.id, stamps])));
        if let Some(cached) = self.cached(&key).await? {
            return Ok(cached.id);
        }
        let (container, mut archive) = (self.unstarted(image).await?, files()?);
        for (path, line) in [("/etc/passwd", layout::passwd_line()), ("/etc/group", layout::group_line())] {
            let own = container.read(path).await?;
            let text = [own.trim_ascii_end(), b"\n", line.as_bytes()].concat();
            archive.add_bytes(&path[1..], 0o644, text.trim_ascii_start())?;
        }
        // Docker writes this file itself. Podman leaves the image's in place when there is no network.
        if self.is_podman {
            archive.add_bytes("etc/resolv.conf", 0o644, b"nameserver 127.0.0.1\n")?;
        }
        container.upload(archive.finish()?).await?;
        let made = container.commit(image, &key).await?;
        container.remove().await;
        Ok(made.id)
    }
}
