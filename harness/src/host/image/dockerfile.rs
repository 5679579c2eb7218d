//! Builds `image.dockerfile`, unless its inputs are unchanged.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use regex::{Captures, Regex};
use serde_json::json;

use super::Preparation;
use super::docker::cached_or;
use super::dockerignore::Ignore;
use super::host_settings::{self, HostSettings};
use crate::host::engine::docker::{Build, Docker, Image};
use crate::host::engine::{ArchiveBuilder, Item, walk};
use crate::plumbing::digest;

/// A Dockerfile that mentions this folder gets the host's settings in its context under that name.
const HOST_SETTINGS: &str = ".proof-host";
const NAME_IN_CONTEXT: &str = ".proof.Dockerfile";
const NEEDS_BUILDKIT: &str = r#"(?im)^\s*#\s*syntax\s*=|^\s*(RUN\s+--|(COPY|ADD)\s.*--(link|chmod|parents|exclude|checksum)\b|--mount=|(RUN|COPY)\s.*<<-?["']?[A-Za-z_])"#;

/// Gives the image, and the name of its base.
pub async fn build(docker: &Docker, preparation: &Preparation<'_>, path: &Path) -> Result<(Image, String)> {
    let wanted = &preparation.suite.image;
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut dockerfile = Dockerfile::parse(text.trim_start_matches('\u{feff}'), &wanted.args);
    if let Some(base) = &wanted.from {
        dockerfile = Dockerfile::parse(&dockerfile.on_base(base), &wanted.args);
    }
    let mut base_ids = Vec::new();
    for name in dockerfile.outside_images() {
        base_ids.push(docker.find_or_pull(name, preparation.log).await?.id);
    }
    let items = context(wanted.context.as_ref().map_or(preparation.suite.folder.as_path(), Path::new), path)?;
    let files = items.iter().map(Item::identity).collect::<Result<Vec<_>>>()?;
    let key = json!([dockerfile.text, wanted.args, base_ids, files, preparation.commits(), preparation.constraints()]);
    let key = format!("build-{}", digest::of_json(key));

    let make = async {
        let mut archive = ArchiveBuilder::new()?;
        items.iter().try_for_each(|item| archive.add(item))?;
        for (name, source) in &preparation.sources {
            source.add_to(&mut archive, name.as_ref()).await?;
        }
        if dockerfile.text.contains(HOST_SETTINGS) {
            HostSettings::read(&format!("/{HOST_SETTINGS}"), preparation.constraints())
                .add_to(&mut archive, HOST_SETTINGS)?;
        }
        archive.add_bytes(NAME_IN_CONTEXT, 0o644, dockerfile.text.as_bytes())?;
        // The rest is filtered already. This keeps the two files that proof adds out of a `COPY .`.
        archive.add_bytes(".dockerignore", 0o644, format!("{NAME_IN_CONTEXT}\n.dockerignore\n").as_bytes())?;
        let with_buildkit = Regex::new(NEEDS_BUILDKIT)?.is_match(&dockerfile.text);
        let build = Build {
            context: archive.finish()?,
            dockerfile: NAME_IN_CONTEXT.to_owned(),
            args: host_settings::proxies().into_iter().chain(wanted.args.clone()).collect(),
            network: preparation.options.network.clone(),
            from_scratch: preparation.options.rebuild,
            with_buildkit,
        };
        docker.build(build, &key, preparation.log).await.map_err(|error| {
            // The daemon's message can quote a command with its arguments filled in, which is not for the evidence.
            (preparation.log)(&format!("{error:#}"));
            let help = format!(
                "\nhelp: this Dockerfile needs BuildKit, and {} may lack part of its syntax: heredocs need Docker 23, or a `# syntax` line",
                docker.version
            );
            anyhow!("the Dockerfile did not build{}", if with_buildkit { &help } else { "" })
        })
    };
    Ok((
        cached_or(docker, preparation, &key, make).await?,
        dockerfile.base().map_or("scratch", |stage| &stage.image).to_owned(),
    ))
}

fn context(folder: &Path, dockerfile: &Path) -> Result<Vec<Item>> {
    let candidates = [dockerfile.with_added_extension("dockerignore"), folder.join(".dockerignore")];
    let rules = candidates
        .iter()
        .find(|path| path.exists())
        .map(fs::read_to_string)
        .transpose()
        .context("cannot read .dockerignore")?;
    let ignore = Ignore::new(&rules.unwrap_or_default())?;
    let mut items = walk(folder, Path::new(""), |path| ignore.may_keep_under(path))?;
    items.retain(|item| !ignore.excludes(&item.name) && item.name != Path::new(".dockerignore"));
    Ok(items)
}

struct Dockerfile {
    text: String,
    stages: Vec<Stage>,
}

struct Stage {
    /// With its arguments filled in.
    image: String,
    span: Range<usize>,
    /// The earlier stage that `image` names.
    parent: Option<usize>,
    alias: Option<String>,
}

impl Dockerfile {
    fn parse(text: &str, args: &BTreeMap<String, String>) -> Self {
        let regex = |pattern| Regex::new(pattern).expect("a valid regex");
        let from = regex(r"(?im)^[ \t]*FROM[ \t]+(?:--\S+[ \t]+)*(\S+)(?:[ \t]+AS[ \t]+(\S+))?[ \t\r]*$");
        let preamble = &text[..from.find(text).map_or(0, |first| first.start())];
        let declaration = regex(r#"(?im)^\s*ARG\s+(\w+)=["']?([^"'\s]*)"#);
        let defaults = declaration.captures_iter(preamble).map(|found| (found[1].to_owned(), found[2].to_owned()));
        let values: BTreeMap<String, String> = defaults.chain(args.clone()).collect();
        let value = |found: &Captures| {
            values
                .get(&found[1])
                .cloned()
                .or(found.get(2).map(|default| default.as_str().to_owned()))
                .unwrap_or_default()
        };
        let (variable, mut stages) = (regex(r"\$\{?(\w+)(?::-([^}]*))?\}?"), Vec::<Stage>::new());
        for found in from.captures_iter(text) {
            let image = variable.replace_all(&found[1], value).into_owned();
            let parent = stages.iter().position(|stage| stage.alias == Some(image.to_lowercase()));
            let span = found.get(1).map_or(0..0, |word| word.range());
            stages.push(Stage { image, span, parent, alias: found.get(2).map(|alias| alias.as_str().to_lowercase()) });
        }
        Self { text: text.to_owned(), stages }
    }

    /// The stage that the last one descends from.
    fn base(&self) -> Option<&Stage> {
        std::iter::successors(self.stages.last(), |stage| self.stages.get(stage.parent?)).last()
    }

    fn outside_images(&self) -> impl Iterator<Item = &String> {
        self.stages.iter().filter(|stage| stage.parent.is_none() && stage.image != "scratch").map(|stage| &stage.image)
    }

    /// The text with another base, in every stage that starts from the present one.
    fn on_base(&self, base: &str) -> String {
        let mut text = self.text.clone();
        for stage in self.stages.iter().rev().filter(|stage| self.base().is_some_and(|old| old.image == stage.image)) {
            text.replace_range(stage.span.clone(), base);
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replaces_the_base_that_the_last_stage_descends_from() {
        let text =
            "ARG V=3\nFROM node:24 AS web\nFROM python:${V} AS build\nfrom --platform=x python:$V as Run\r\nFROM run\n";
        let dockerfile = Dockerfile::parse(text, &BTreeMap::new());
        assert_eq!(dockerfile.outside_images().collect::<Vec<_>>(), ["node:24", "python:3", "python:3"]);
        assert_eq!(
            dockerfile.on_base("b"),
            "ARG V=3\nFROM node:24 AS web\nFROM b AS build\nfrom --platform=x b as Run\r\nFROM run\n"
        );
    }
}
