//! What is done on top of the base, in layers that are cached one by one, and running a layer in a guest.

use std::io;
use std::path::Path;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::Preparation;
use super::host_settings::HostSettings;
use super::installers;
use crate::contract::layout::{HOST_SETTINGS, SUITE};
use crate::contract::{Frame, Setup, SetupCommand, Task};
use crate::host::engine::{ArchiveBuilder, Blueprint, Guest, Item, walk};
use crate::host::suite::Suite;

/// How programs say that a disk is full.
const FULL_DISK: [&str; 3] = ["No space left on device", "ENOSPC", "Disk quota exceeded"];

pub struct Layer {
    commands: Vec<SetupCommand>,
    /// Whether it is given the inputs, sources and mounts. One that is not can be shared between suites.
    sees_suite: bool,
    /// Whether it runs proof's installers, which are given the downloads that images share.
    pub installs: bool,
}

impl Layer {
    /// From the bottom up, so that what changes least often comes first.
    pub fn all_of(suite: &Suite) -> Vec<Self> {
        let image = &suite.image;
        let mut layers = Vec::new();
        if !image.pip.is_empty() {
            layers.push(Self::installing(installers::virtualenv(), &[]));
            layers.push(Self::installing(installers::pip(&image.pip, &image.before), &image.pip));
        }
        layers.extend(image.node.iter().map(|version| Self::installing(installers::node(version), &[])));
        if !image.npm.is_empty() {
            layers.push(Self::installing(installers::npm(&image.npm, &image.before), &image.npm));
        }
        if !image.setup.is_empty() {
            let commands = image.setup.iter().zip(1..).map(|(line, number)| SetupCommand {
                name: format!("line {number} of `setup`"),
                shown: line.clone(),
                shell_arguments: vec!["-ec".to_owned(), line.clone()],
            });
            layers.push(Self { commands: commands.collect(), sees_suite: true, installs: false });
        }
        layers
    }

    fn installing(command: SetupCommand, packages: &[String]) -> Self {
        let is_path = |package: &String| package.starts_with(['.', '/']) || package.contains("file:");
        Self { commands: vec![command], sees_suite: packages.iter().any(is_path), installs: true }
    }
}

impl Preparation<'_> {
    fn inputs(&self) -> Result<Vec<Item>> {
        let of_input =
            |input: &String| walk(&self.suite.folder.join(input), &Path::new(&SUITE[1..]).join(input), |_| true);
        Ok(self.suite.image.inputs.iter().map(of_input).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub(super) fn mounts_of(&self, layer: &Layer) -> &[String] {
        if layer.sees_suite { &self.suite.image.mounts } else { &[] }
    }

    /// Everything that decides what a layer makes, but for what is below it.
    pub(super) fn identity_of(&self, layer: &Layer) -> Result<Value> {
        let mut identity = json!({ "commands": layer.commands, "constraints": self.constraints() });
        if layer.installs {
            identity["installers"] = installers::digest().into();
        }
        if layer.sees_suite {
            let inputs = self.inputs()?.iter().map(Item::identity).collect::<Result<Vec<_>>>()?;
            identity["suite"] = json!([inputs, self.commits(), self.suite.image.mounts]);
        }
        Ok(identity)
    }

    /// The guest's job, and the files that go with it.
    pub(super) async fn job_of(&self, layer: &Layer, in_container: bool) -> Result<(Setup, ArchiveBuilder)> {
        let mut archive = ArchiveBuilder::new()?;
        if layer.sees_suite {
            self.inputs()?.iter().try_for_each(|item| archive.add(item))?;
            for (name, source) in &self.sources {
                source.add_to(&mut archive, &Path::new(&SUITE[1..]).join(name)).await?;
            }
        }
        let settings = HostSettings::read(HOST_SETTINGS, self.constraints());
        settings.add_to(&mut archive, &HOST_SETTINGS[1..])?;
        let mut environment = settings.environment;
        if layer.installs {
            installers::add_to(&mut archive, &HOST_SETTINGS[1..])?;
            environment.extend(installers::environment(self.options.rebuild));
        }
        Ok((Setup { commands: layer.commands.clone(), environment, in_container }, archive))
    }

    /// Gives the guest once it has succeeded. If a disk was full, the error's cause says so.
    pub(super) async fn run_job(&self, blueprint: &Blueprint, setup: Setup) -> Result<Guest> {
        let (mut guest, mut disk_was_full) = (blueprint.start(Task::Setup(setup)).await?, false);
        loop {
            match guest.next_frame().await {
                Ok(Frame::SetupDone) => return Ok(guest),
                Ok(Frame::Line { text, .. }) => {
                    disk_was_full |= FULL_DISK.iter().any(|words| text.contains(words));
                    (self.log)(&text);
                }
                Ok(_) => {}
                Err(problem) => {
                    guest.stop().await;
                    return Err(match disk_was_full {
                        true => anyhow!(io::Error::from(io::ErrorKind::StorageFull)).context(problem),
                        false => anyhow!(problem),
                    });
                }
            }
        }
    }
}
