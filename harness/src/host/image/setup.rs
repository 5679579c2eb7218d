//! What `setup` sees, and running it in a guest.

use std::path::Path;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::Preparation;
use super::host_settings::HostSettings;
use crate::contract::layout::{HOST_SETTINGS, SUITE};
use crate::contract::{Frame, Setup, Task};
use crate::host::engine::{ArchiveBuilder, Blueprint, Guest, Item, walk};

impl Preparation<'_> {
    fn inputs(&self) -> Result<Vec<Item>> {
        let of_input =
            |input: &String| walk(&self.suite.folder.join(input), &Path::new(&SUITE[1..]).join(input), |_| true);
        Ok(self.suite.image.inputs.iter().map(of_input).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// Everything but the base that decides what `setup` makes.
    pub(super) fn setup_identity(&self) -> Result<Value> {
        let inputs = self.inputs()?.iter().map(Item::identity).collect::<Result<Vec<_>>>()?;
        Ok(json!([self.suite.image.setup, inputs, self.commits(), self.suite.image.mounts, self.constraints()]))
    }

    /// The guest's job, and the files that go with it.
    pub(super) async fn setup_job(&self, in_container: bool) -> Result<(Setup, ArchiveBuilder)> {
        let mut archive = ArchiveBuilder::new()?;
        self.inputs()?.iter().try_for_each(|item| archive.add(item))?;
        for (name, source) in &self.sources {
            source.add_to(&mut archive, &Path::new(&SUITE[1..]).join(name)).await?;
        }
        let settings = HostSettings::read(HOST_SETTINGS, self.constraints());
        settings.add_to(&mut archive, &HOST_SETTINGS[1..])?;
        Ok((Setup { lines: self.suite.image.setup.clone(), environment: settings.environment, in_container }, archive))
    }

    /// Gives the guest once it has succeeded.
    pub(super) async fn run_setup(&self, blueprint: &Blueprint, setup: Setup) -> Result<Guest> {
        let mut guest = blueprint.start(Task::Setup(setup)).await?;
        loop {
            match guest.next_frame().await {
                Ok(Frame::SetupDone) => return Ok(guest),
                Ok(Frame::Line { text, .. }) => (self.log)(&text),
                Ok(_) => {}
                Err(problem) => {
                    guest.stop().await;
                    return Err(anyhow!(problem));
                }
            }
        }
    }
}
