//! Holds what the agent told the model about its calls against what they gave.

use anyhow::Result;

use super::footprint::Footprint;
use super::forwarding::Gist;
use super::matching::{Text, readable};
use super::player::Player;
use crate::contract::{Arguments, Call, EventKind, Matcher, Side};
use crate::guest::model::told::{Exchange, Told};
use crate::protocol::mcp::ToolResult;

/// Enough of an attachment's base64 to tell it from any other.
const ATTACHMENT_SAMPLE_CHARS: usize = 256;

/// A call that the model has made.
pub struct MadeCall<'a> {
    pub part: usize,
    pub call: &'a Call,
    pub id: String,
    /// As the model was offered it.
    pub name: String,
    /// For a tool of the agent's own.
    pub footprint: Option<Footprint>,
}

/// What the agent told the model about one call.
struct Report {
    told: Option<String>,
    is_marked: bool,
    surroundings: String,
    /// The kinds of the result's attachments that it left out.
    dropped: Vec<&'static str>,
}

impl Report {
    fn into_text(self) -> Text {
        Text { surroundings: self.surroundings, ..Text::of_model(self.told.unwrap_or_default()) }
    }
}

impl Player<'_, '_> {
    /// Says whether the calls gave every value that later steps need.
    pub fn check_calls(&mut self, made: &[MadeCall]) -> bool {
        let mut results = self.script.ledger.close(self.step.conversation);
        let gists: Vec<Option<Gist>> = made.iter().map(|made| results.get(&made.part).map(Gist::of)).collect();
        gists.iter().flatten().for_each(|gist| self.script.shared.borrow_mut().recent_results.add(gist.clone()));
        let mut all_captured = true;
        for (index, (own, gist)) in made.iter().zip(gists).enumerate() {
            let result = results.swap_remove(&own.part);
            let report = self.report(made, index, result.as_ref());
            if own.call.server_tool().is_none() {
                let result = report.told.as_deref().filter(|_| !own.call.is_forbidden());
                self.script.outside.own_call_returned(result.unwrap_or_default());
            }
            self.check_return(own, &report, gist.as_ref());
            self.check_footprint(own);
            let model = report.into_text();
            let server = own.call.has_server_result().then(|| {
                let ToolResult { text, structured, whole, .. } = result.unwrap_or_default();
                Text { side: Side::Server, text, structured, surroundings: whole }
            });
            all_captured &=
                self.match_result(own.part, &own.call.result, &Vec::from_iter(server.into_iter().chain([model])));
        }
        all_captured
    }

    /// What the model was told in place of a result need not be like one, but must lack the same things.
    pub fn check_withheld(&mut self, made: &[MadeCall]) -> Result<()> {
        self.script.ledger.close(self.step.conversation);
        for (index, own) in made.iter().enumerate() {
            let told = self.report(made, index, None).into_text();
            if let Some(unmet) = told.unmet(Matcher::Lacks, &own.call.result.text, &self.scope)? {
                self.record_match(own.part, Matcher::Lacks, Side::Model, Some(unmet));
            }
            self.event(EventKind::CallWithheld { part: self.step.part(own.part) });
        }
        Ok(())
    }

    fn report(&self, made: &[MadeCall], index: usize, result: Option<&ToolResult>) -> Report {
        let call_ids: Vec<String> = made.iter().map(|made| made.id.clone()).collect();
        let Some([before, after]) = self.dialogue.around_calls(&call_ids) else {
            return Report { told: None, is_marked: false, surroundings: String::new(), dropped: Vec::new() };
        };
        let Told { result: told, is_marked, surroundings, attachments } =
            Exchange { before: &before.received.request, after: &after.received.request, call_ids: &call_ids }.told(
                index,
                &made[index].name,
                !made[index].call.result.text.lacks.is_empty(),
            );
        let surroundings = match made[index].call.result.text.lacks.is_empty() {
            true => surroundings,
            false => surroundings + &readable(attachments.iter().copied()),
        };
        // An agent may scale an image down, so any image in its place will do.
        let has_image = attachments.iter().any(|own| own.is_image);
        let dropped = result.into_iter().flat_map(|result| &result.attachments).filter(|attachment| {
            let sample = &attachment.data[..attachment.data.floor_char_boundary(ATTACHMENT_SAMPLE_CHARS)];
            !(has_image && attachment.kind.contains("image") || attachments.iter().any(|own| own.data.contains(sample)))
        });
        Report { told, is_marked, surroundings, dropped: dropped.map(|attachment| attachment.kind).collect() }
    }

    fn check_return(&self, MadeCall { part, call, .. }: &MadeCall, report: &Report, gist: Option<&Gist>) {
        let is_unanswered = gist.is_none() && call.has_server_result();
        let excuse =
            report.told.as_ref().filter(|_| is_unanswered).map(|told| format!("the agent told the model: {told}"));
        let returned = EventKind::CallReturned { part: self.step.part(*part), with_result: report.told.is_some() };
        self.event_with(returned, &excuse.unwrap_or_default());
        let Some(told) = report.told.as_ref().filter(|_| !call.is_forbidden() && !is_unanswered) else { return };
        let has_gone_wrong = call.server_fault.is_some() || matches!(call.arguments, Arguments::Raw(_));
        let is_forwarded = match gist {
            _ if has_gone_wrong => report.is_marked && !told.trim().is_empty(),
            Some(gist) if gist.has_text() => self.script.shared.borrow().recent_results.is_forwarded(gist, told),
            _ => report.is_marked,
        };
        self.record_match(
            *part,
            Matcher::Forwarded,
            Side::Model,
            (!is_forwarded).then(|| format!("the agent told the model: {told}")),
        );
        report.dropped.iter().for_each(|kind| {
            self.event(EventKind::AttachmentDropped { part: self.step.part(*part), media: (*kind).to_owned() })
        });
    }
}
