//! The step `sees`: what the waiting request holds.

use anyhow::{Context, Result};

use super::matching::{Text, or_error, readable};
use super::player::{Outcome, Player};
use crate::contract::{Matcher, Sees, Side};

use crate::protocol::model::{Message, Role};

impl Player<'_, '_> {
    pub fn sees(&self, sees: &Sees) -> Result<Outcome> {
        let asked = self.dialogue.waiting().context("no request waits")?;
        let (system, history): (Vec<&Message>, Vec<&Message>) =
            asked.request.messages.iter().partition(|message| message.role == Role::System);
        for (matcher, expect, messages) in
            [(Matcher::System, &sees.system, system), (Matcher::History, &sees.history, history)]
        {
            if !expect.is_empty() {
                let texts = messages
                    .iter()
                    .flat_map(|message| [message.text.as_str(), &message.arguments])
                    .filter(|text| !text.is_empty());
                let surroundings = readable(messages.iter().flat_map(|message| &message.attachments));
                let told = Text { surroundings, ..Text::of_model(texts.collect::<Vec<_>>().join("\n")) };
                let unmet = or_error(told.first_unmet(expect, &self.scope));
                self.record_match(0, matcher, Side::Model, unmet);
            }
        }
        if let Some(wanted) = sees.images {
            let attachments = asked.request.messages.iter().flat_map(|message| &message.attachments);
            let images = attachments.filter(|attachment| attachment.is_image).count() as u64;
            self.record_match(
                0,
                Matcher::Images,
                Side::Model,
                (images != wanted).then(|| format!("{images}, not {wanted}")),
            );
        }
        if !sees.json.0.is_empty() {
            self.record_match(0, Matcher::Json, Side::Model, self.unmet_fields(&sees.json, &asked.body)?);
        }
        Ok(Outcome::Ended)
    }
}
