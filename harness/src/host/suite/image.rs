//! The key `image`: what is installed. Doc comments here are what an editor shows.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::choices::Choices;
use super::node::{Entry, Node};
use super::source::Mistake;
use super::versions;
use crate::contract::template::Scope;

const ONLY_FOR_PACKAGES: &str = "is only for packages under `pip` and `npm`, and those of a `project`";

#[derive(Clone, Debug, Default, serde::Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Image {
    /// The files and folders of the suite that `setup` sees at `/suite`. It sees no others.
    pub inputs: Vec<String>,
    /// Git checkouts by name. Each is at `/suite/NAME` for `setup`, and at `NAME` in a Dockerfile's context.
    pub sources: BTreeMap<String, GitSource>,
    /// Python packages, as `pip install` takes them. They go into a virtualenv at `/opt/subject`, and their programs
    /// are on `PATH`.
    pub pip: Vec<String>,
    /// npm packages, as `npm install` takes them. They go under `/opt/subject`, and their programs are on `PATH`.
    pub npm: Vec<String>,
    /// The folder of your own Python or npm project. Its dependencies are installed, and its code runs from your
    /// working tree.
    pub project: Option<String>,
    /// Whether packages may run install scripts, as they do by default. With `false`, Python packages must come as
    /// wheels.
    pub scripts: Option<bool>,
    /// A day that limits `pip`, `npm` and `project` to the packages that were published by its end, in UTC. An empty
    /// text sets no limit. A project that has a `uv.lock` gets the versions in that file instead.
    pub before: String,
    /// The version of Node to install in place of the system's. The newest release that begins with these numbers is
    /// taken.
    pub node: Option<String>,
    /// Shell lines that run once, with network, after the packages are installed. They install under `/opt/subject`.
    pub setup: Vec<String>,
    /// Folders of the host that the sandbox sees read-only, each at its own path. The `bin` of each is on `PATH`.
    pub mounts: Vec<String>,
    /// The Docker image to start from. The default is `$PROOF_BASE_IMAGE`, or else `python:3.12-slim`.
    pub from: Option<String>,
    /// A Dockerfile that builds the image to start from, in place of `from`.
    pub dockerfile: Option<String>,
    /// The folder that is the Dockerfile's build context. The default is the suite's folder.
    pub context: Option<String>,
    /// The Dockerfile's build arguments, by name.
    pub args: BTreeMap<String, String>,
}

#[derive(Clone, Debug, serde::Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitSource {
    /// The repository's URL or local path.
    pub repo: String,
    /// The commit, branch or tag to check out.
    pub commit: String,
}

impl Image {
    pub fn has_packages(&self) -> bool {
        !self.pip.is_empty() || !self.npm.is_empty() || self.project.is_some()
    }
}

pub fn lower(
    root: &Node,
    image: Image,
    choices: &Choices,
    scope: &Scope,
    mut check: impl FnMut(&Node) -> Result<(), Mistake>,
) -> Result<Image, Mistake> {
    if image.from.is_some() && image.dockerfile.is_some() {
        return Err(root.mistake(&["image", "from"], "an image has `from` or `dockerfile`, not both"));
    }
    if image.dockerfile.is_none() && (image.context.is_some() || !image.args.is_empty()) {
        return Err(root.mistake(&["image"], "`context` and `args` are only for a `dockerfile`"));
    }
    // A base that the command line replaces does not count as a use of its vars.
    let in_use = |entry: &&Entry| entry.key != "from" || choices.image.is_none();
    root.entries_of("image").iter().filter(in_use).try_for_each(|entry| check(&entry.value))?;
    if let Some(index) = image.setup.iter().position(|line| versions::line_lacks_version(line, scope)) {
        return Err(versions::empty(root, &["setup", &index.to_string()]));
    }
    let templated_args: Vec<String> =
        image.args.iter().filter(|(_, value)| !value.is_empty()).map(|(name, _)| name.clone()).collect();
    let rendered =
        scope.render_json(&serde_json::json!(image)).and_then(|json| Ok(serde_json::from_value::<Image>(json)?));
    let mut image = rendered.map_err(|error| root.mistake(&["image"], format!("bad template: {error}")))?;
    check_packages(root, &image)?;
    check_day(root, &image)?;
    if image.scripts.is_some() && !image.has_packages() {
        return Err(root.mistake(&["image", "scripts"], format!("`scripts` {ONLY_FOR_PACKAGES}")));
    }
    image.from = choices.image.clone().or(image.from);
    check_versions(root, &image, choices)?;
    for name in templated_args.iter().filter(|name| image.args.get(*name).is_some_and(String::is_empty)) {
        let slip = root.mistake(&["image", "args", name], format!("the build argument `{name}` comes out empty"));
        slip.help("if it is a version, the build may install the latest").warn();
    }
    Ok(image)
}

fn check_versions(root: &Node, image: &Image, choices: &Choices) -> Result<(), Mistake> {
    for (key, packages) in [("pip", &image.pip), ("npm", &image.npm)] {
        if let Some(index) = packages.iter().position(|package| versions::package_lacks_version(package)) {
            return Err(versions::empty(root, &[key, &index.to_string()]));
        }
    }
    if let Some((name, _)) = image.sources.iter().find(|(_, source)| source.commit.trim().is_empty()) {
        return Err(versions::empty(root, &["sources", name, "commit"]));
    }
    match image.from.as_deref().filter(|name| versions::image_lacks_version(name)) {
        Some(name) if choices.image.is_some() => Err(Mistake::new(format!("the version in `--image {name}` is empty"))),
        Some(_) => Err(versions::empty(root, &["from"])),
        None => Ok(()),
    }
}

fn check_day(root: &Node, image: &Image) -> Result<(), Mistake> {
    let day = &image.before;
    if day.is_empty() {
        return Ok(());
    }
    if !day.parse::<jiff::civil::Date>().is_ok_and(|date| date.to_string() == *day) {
        return Err(root.mistake(&["image", "before"], format!("`before` is a day such as 2026-06-01, not `{day}`")));
    }
    if !image.has_packages() {
        return Err(root.mistake(&["image", "before"], format!("`before` {ONLY_FOR_PACKAGES}")));
    }
    Ok(())
}

fn check_packages(root: &Node, image: &Image) -> Result<(), Mistake> {
    for (key, packages) in [("pip", &image.pip), ("npm", &image.npm)] {
        if let Some(index) = packages.iter().position(|package| package.is_empty() || package.starts_with('-')) {
            let mistake =
                root.mistake(&["image", key, &index.to_string()], format!("each entry of `{key}` is one package"));
            return Err(mistake.help("for options or a file of requirements, run the installer in `setup`"));
        }
    }
    let is_version = |text: &str| text.trim_start_matches('v').split('.').all(|part| part.parse::<u32>().is_ok());
    if image.node.as_deref().is_some_and(|version| !is_version(version)) {
        return Err(root.mistake(&["image", "node"], "`node` is a version in numbers, such as \"22\" or \"24.16.0\""));
    }
    Ok(())
}
