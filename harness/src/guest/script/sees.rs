//! The step `sees`: what the waiting request holds.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use serde_json_path::JsonPath;

use super::matching::{Text, or_error, readable};
use super::player::{Outcome, Player};
use crate::contract::{Matcher, Sees, Side};
use crate::plumbing::json::is_same;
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
        if let Some(fields) = self.scope.render_json(&json!(sees.json))?.as_object().filter(|fields| !fields.is_empty())
        {
            let unmet = fields
                .iter()
                .find_map(|(query, wanted)| unmet_field(&asked.body, query, wanted).transpose())
                .transpose()?;
            self.record_match(0, Matcher::Json, Side::Model, unmet);
        }
        Ok(Outcome::Ended)
    }
}

/// A path that finds several values is compared as the list of them. Null stands for a field that is not there, too.
fn unmet_field(body: &Value, query: &str, wanted: &Value) -> Result<Option<String>> {
    let found = JsonPath::parse(query)?.query(body).all();
    let holds = match found[..] {
        [] => wanted.is_null(),
        [one] if is_same(one, wanted) => true,
        _ => is_same(&json!(found), wanted),
    };
    let shown = if found.is_empty() {
        "nothing".to_owned()
    } else {
        found.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
    };
    Ok((!holds).then(|| format!("{query} is {shown}, not {wanted}")))
}
