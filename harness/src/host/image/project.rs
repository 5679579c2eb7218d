//! `image.project`: what of a working tree an installer is given, and what of it decides the result.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::contract::layout::SUITE;
use crate::host::engine::{Item, walk};
use crate::host::suite::{NPM_MANIFEST, PYTHON_MANIFESTS, Suite};

/// Beside the manifests, these say what is to be installed.
const SETTINGS: [&str; 7] =
    ["uv.lock", "uv.toml", "setup.cfg", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", ".npmrc"];

#[derive(Clone)]
pub struct Project {
    folder: PathBuf,
    /// Where scenarios find the working tree.
    pub in_sandbox: PathBuf,
    pub is_python: bool,
    pub is_npm: bool,
}

impl Project {
    pub fn of(suite: &Suite) -> Option<Self> {
        let folder = PathBuf::from(suite.image.project.as_ref()?);
        let in_suite = folder.strip_prefix(&suite.folder).map(|within| Path::new(SUITE).join(within));
        Some(Self {
            in_sandbox: in_suite.as_ref().unwrap_or(&folder).components().collect(),
            is_python: PYTHON_MANIFESTS.iter().any(|name| folder.join(name).is_file()),
            is_npm: folder.join(NPM_MANIFEST).is_file(),
            folder,
        })
    }

    /// What the author has installed in the tree, by its path in the sandbox. Node would take it before the image's.
    pub fn own_installs(&self) -> Vec<PathBuf> {
        let replaced = [("node_modules", self.is_npm), (".venv", self.is_python)];
        replaced.iter().filter(|(_, is_replaced)| *is_replaced).map(|(name, _)| self.in_sandbox.join(name)).collect()
    }

    /// The tree, as an installer finds it at /suite. That has a network, so it gets no hidden file such as `.env`.
    pub fn files(&self) -> Result<Vec<Item>> {
        let is_wanted = |path: &Path| {
            let name = file_name(path);
            name == ".npmrc" || !name.starts_with('.') && !["node_modules", "__pycache__"].contains(&name)
        };
        let enters = |path: &Path| is_wanted(path) && !self.folder.join(path).join("pyvenv.cfg").exists();
        let mut items = walk(&self.folder, SUITE[1..].as_ref(), enters)?;
        items.retain(|item| is_wanted(&item.name));
        Ok(items)
    }

    /// Those of the files whose change calls for a new install.
    pub fn manifests(&self) -> Result<Vec<Item>> {
        let is_manifest = |item: &Item| {
            let (name, path) = (file_name(&item.name), item.name.to_string_lossy());
            let is_list = name.ends_with(".txt") && (path.contains("requirements") || path.contains("constraints"));
            is_list || name == NPM_MANIFEST || PYTHON_MANIFESTS.contains(&name) || SETTINGS.contains(&name)
        };
        Ok(self.files()?.into_iter().filter(is_manifest).collect())
    }
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
