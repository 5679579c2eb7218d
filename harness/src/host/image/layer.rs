//! What is done on top of the base, in layers that are cached one by one, and running a layer in a guest.

use std::io;
use std::path::Path;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::Preparation;
use super::host_settings::HostSettings;
use super::installers;
use super::project::Project;
use crate::contract::layout::{HOST_SETTINGS, SUITE};
use crate::contract::{Frame, Setup, SetupCommand, Task};
use crate::host::engine::{ArchiveBuilder, Blueprint, Guest, Item, walk};
use crate::host::suite::Suite;

/// How programs say that a disk is full.
const FULL_DISK: [&str; 3] = ["No space left on device", "ENOSPC", "Disk quota exceeded"];

/// How an installer begins a line that is worth showing even if all goes well.
const NOTE: &str = "proof: ";

pub struct Layer {
    commands: Vec<SetupCommand>,
    suite_view: SuiteView,
    /// The mounts that it is given.
    pub mounts: Vec<String>,
    /// Whether it runs proof's installers, which are given the downloads that images share.
    pub installs: bool,
    /// Whether it is only a first step of the next layer, and not worth a line of its own.
    is_silent: bool,
}

/// What a layer has at /suite.
enum SuiteView {
    /// Such a layer can be shared between suites.
    Nothing,
    InputsAndSources,
    Project(Project),
}

impl Layer {
    /// From the bottom up, so that what changes least often comes first.
    pub fn all_of(suite: &Suite) -> Vec<Self> {
        let (image, project) = (&suite.image, Project::of(suite));
        let python_project = project.as_ref().filter(|project| project.is_python);
        // A project may need another Python than the system's.
        let has_python = |mount: &&String| python_project.is_some() && Path::new(mount).join("bin/python3").exists();
        let python = image.mounts.iter().find(has_python);
        let installing = |command, suite_view| {
            let mounts = match suite_view {
                SuiteView::InputsAndSources => image.mounts.clone(),
                _ => python.into_iter().cloned().collect(),
            };
            Self { commands: vec![command], suite_view, mounts, installs: true, is_silent: false }
        };
        let mut layers = Vec::new();
        if !image.pip.is_empty() || python_project.is_some() {
            layers.push(Self { is_silent: true, ..installing(installers::virtualenv(python), SuiteView::Nothing) });
        }
        if !image.pip.is_empty() {
            layers.push(installing(installers::pip(image), SuiteView::for_packages(&image.pip)));
        }
        layers.extend(image.node.iter().map(|version| installing(installers::node(version), SuiteView::Nothing)));
        if !image.npm.is_empty() {
            layers.push(installing(installers::npm(image), SuiteView::for_packages(&image.npm)));
        }
        layers.extend(
            project.map(|project| installing(installers::project(image, &project), SuiteView::Project(project))),
        );
        if !image.setup.is_empty() {
            let commands = image.setup.iter().zip(1..).map(|(line, number)| SetupCommand {
                name: format!("line {number} of `setup`"),
                shown: line.clone(),
                shell_arguments: vec!["-ec".to_owned(), line.clone()],
            });
            layers.push(Self {
                commands: commands.collect(),
                suite_view: SuiteView::InputsAndSources,
                mounts: image.mounts.clone(),
                installs: false,
                is_silent: false,
            });
        }
        layers
    }

    /// All that `setup` prints is shown, but of an installer only its command and its notes.
    fn is_worth_showing(&self, line: &str) -> bool {
        let is_command = self.commands.iter().any(|command| line.strip_prefix("$ ") == Some(&command.shown));
        !self.installs || line.starts_with(NOTE) || is_command && !self.is_silent
    }
}

impl SuiteView {
    fn for_packages(packages: &[String]) -> Self {
        let is_path = |package: &String| package.starts_with(['.', '/']) || package.contains("file:");
        if packages.iter().any(is_path) { Self::InputsAndSources } else { Self::Nothing }
    }
}

impl Preparation<'_> {
    fn inputs(&self) -> Result<Vec<Item>> {
        let of_input =
            |input: &String| walk(&self.suite.folder.join(input), &Path::new(&SUITE[1..]).join(input), |_| true);
        Ok(self.suite.image.inputs.iter().map(of_input).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// Everything that decides what a layer makes, but for what is below it.
    pub(super) fn identity_of(&self, layer: &Layer) -> Result<Value> {
        let mut identity = json!({ "commands": layer.commands, "constraints": self.constraints() });
        if layer.installs {
            identity["installers"] = installers::digest().into();
        }
        let of_files = |items: Vec<Item>| items.iter().map(Item::identity).collect::<Result<Vec<_>>>();
        match &layer.suite_view {
            SuiteView::Nothing => {}
            SuiteView::InputsAndSources => {
                identity["suite"] = json!([of_files(self.inputs()?)?, self.commits(), layer.mounts])
            }
            SuiteView::Project(project) => identity["project"] = of_files(project.manifests()?)?.into(),
        }
        Ok(identity)
    }

    /// The guest's job, and the files that go with it.
    pub(super) async fn job_of(&self, layer: &Layer, in_container: bool) -> Result<(Setup, ArchiveBuilder)> {
        let mut archive = ArchiveBuilder::new()?;
        if let SuiteView::Project(project) = &layer.suite_view {
            project.files()?.iter().try_for_each(|item| archive.add(item))?;
        }
        if let SuiteView::InputsAndSources = layer.suite_view {
            self.inputs()?.iter().try_for_each(|item| archive.add(item))?;
            for (name, source) in &self.sources {
                source.add_to(&mut archive, &Path::new(&SUITE[1..]).join(name)).await?;
            }
        }
        let settings = HostSettings::read(HOST_SETTINGS, self.constraints(), &json!(self.suite.image).to_string());
        settings.add_to(&mut archive, &HOST_SETTINGS[1..])?;
        let mut environment = settings.environment;
        if layer.installs {
            installers::add_to(&mut archive, &HOST_SETTINGS[1..])?;
            environment.extend(installers::environment(self.options.rebuild));
        }
        Ok((Setup { commands: layer.commands.clone(), environment, in_container }, archive))
    }

    /// Gives the guest once it has succeeded. If a disk was full, the error's cause says so.
    pub(super) async fn run_job(&self, layer: &Layer, blueprint: &Blueprint, setup: Setup) -> Result<Guest> {
        let (mut guest, mut disk_was_full) = (blueprint.start(Task::Setup(setup)).await?, false);
        loop {
            match guest.next_frame().await {
                Ok(Frame::SetupDone) => return Ok(guest),
                Ok(Frame::Line { text, .. }) => {
                    disk_was_full |= FULL_DISK.iter().any(|words| text.contains(words));
                    let log = if layer.is_worth_showing(&text) { self.log } else { self.detail };
                    log(text.strip_prefix(NOTE).unwrap_or(&text));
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
