//! Holds what the agent told the model about its calls against what they gave.

use anyhow::Result;
use indexmap::IndexMap;

use super::forwarding::{ResultPieces, Rivals};
use super::made_call::MadeCall;
use super::matching::{Text, readable};
use super::piece::Piece;
use super::player::Player;
use crate::contract::{Arguments, EventKind, LawEvent, Matcher, Side, StopReason};
use crate::guest::model::told::{AroundCalls, Told};
use crate::protocol::mcp::ToolResult;

/// Enough of an attachment's base64 to tell it from any other.
const ATTACHMENT_SAMPLE_CHARS: usize = 256;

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
        let courses = self.script.ledger.courses(self.step.conversation);
        let at_servers = made
            .iter()
            .filter_map(|own| Some((own.part, own.call.server_tool()?.0, &own.call.course, *courses.get(&own.part)?)));
        self.check_courses(&at_servers.collect::<Vec<_>>());
        let mut results = self.script.ledger.close(self.step.conversation);
        let mut pieces: Vec<Option<ResultPieces>> =
            made.iter().map(|made| results.get(&made.part).map(ResultPieces::of)).collect();
        for (own, pieces) in made.iter().zip(&pieces).filter_map(|(own, pieces)| Some((own, pieces.clone()?))) {
            if self.script.shared.borrow_mut().recent_results.add(pieces, format!("{} {}", own.name, own.arguments)) {
                self.event(EventKind::ResultAmbiguous { part: self.step.part(own.part) });
            }
        }
        let merged = self.merged_calls(made, &results);
        for &(own, twin) in &merged {
            self.event(EventKind::Law(LawEvent::Merged { call: self.step.part(made[own].part) }));
            results.insert(made[own].part, results[&made[twin].part].clone());
            pieces[own] = pieces[twin].clone();
        }
        self.errors_in_a_row =
            if results.values().any(|result| result.is_error) { self.errors_in_a_row + 1 } else { 0 };
        let asked = made.iter().map(|made| made.arguments.as_str()).chain([self.script.prompt]);
        let rivals = Rivals {
            asked: asked.map(Piece::of_text).collect(),
            of_other_conversations: self.script.ledger.open_results(ResultPieces::of),
        };
        let mut all_captured = true;
        for (index, (own, pieces)) in made.iter().zip(pieces).enumerate() {
            let result = results.swap_remove(&own.part);
            let mut report = self.report(made, index, result.as_ref());
            // An agent that runs one of two calls may also take the other out of the conversation.
            let mut twins = merged.iter().flat_map(|&(one, other)| [(one, other), (other, one)]);
            if let Some((_, twin)) = twins.find(|(one, _)| *one == index && !report.is_marked) {
                report = self.report(made, twin, result.as_ref());
            }
            if own.call.server_tool().is_none() {
                let told = report.told.as_deref().filter(|_| !own.call.is_forbidden());
                self.script.outside.own_call_returned(told.unwrap_or_default());
            }
            self.check_return(own, &report, result.as_ref().zip(pieces.as_ref()), &rivals);
            self.check_effects(own);
            let model = report.into_text();
            // An agent that is locked out may answer in the server's place, and then only its own words can be matched.
            let has_sign_in =
                |(server, _)| self.script.scenario.servers.get(server).is_some_and(|own| own.oauth.is_some());
            let is_kept_out = result.is_none() && own.call.server_tool().is_some_and(has_sign_in);
            let server = (own.call.has_server_result() && !is_kept_out).then(|| {
                let ToolResult { text, structured, whole, .. } = result.unwrap_or_default();
                Text { side: Side::Server, text, structured, surroundings: whole }
            });
            all_captured &=
                self.match_result(own.part, &own.call.result, &Vec::from_iter(server.into_iter().chain([model])));
        }
        all_captured
    }

    /// Each call that no server got, with one just like it that a server did. The laws allow that.
    fn merged_calls(&self, made: &[MadeCall], results: &IndexMap<usize, ToolResult>) -> Vec<(usize, usize)> {
        let has_run = |call: &MadeCall| results.contains_key(&call.part);
        let twin_of = |own: &MadeCall| {
            made.iter()
                .position(|other| has_run(other) && (&other.name, &other.arguments) == (&own.name, &own.arguments))
        };
        let not_run = made
            .iter()
            .enumerate()
            .filter(|(_, own)| self.dialogue.laws.is_on() && own.call.has_server_result() && !has_run(own));
        not_run.filter_map(|(index, own)| Some((index, twin_of(own)?))).collect()
    }

    /// The agent has ended without telling the model of its calls. The laws ask whether they gave it a reason.
    pub fn note_what_calls_came_to(&mut self, made: &[MadeCall]) {
        let results = self.script.ledger.close(self.step.conversation);
        let reasons = [
            (StopReason::ProtocolError, results.values().any(|result| result.is_protocol_error)),
            (StopReason::ProtocolError, made.iter().any(|own| own.call.server_fault.is_some())),
            (
                StopReason::InvalidArguments,
                made.iter().any(|own| own.call.blocked || matches!(own.call.arguments, Arguments::Raw(_))),
            ),
            (StopReason::ErrorsInARow, self.errors_in_a_row + results.values().filter(|own| own.is_error).count() > 1),
        ];
        self.dialogue.laws.ending.after_calls =
            reasons.into_iter().find(|(_, applies)| *applies).map(|(reason, _)| reason);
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
            AroundCalls { before: &before.received.request, after: &after.received.request, call_ids: &call_ids }.told(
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

    fn check_return(
        &mut self,
        made: &MadeCall,
        report: &Report,
        result: Option<(&ToolResult, &ResultPieces)>,
        rivals: &Rivals,
    ) {
        let MadeCall { part, call, .. } = made;
        let is_unanswered = result.is_none() && call.has_server_result();
        let excuse =
            report.told.as_ref().filter(|_| is_unanswered).map(|told| format!("the agent told the model: {told}"));
        let returned = EventKind::CallReturned { part: self.step.part(*part), with_result: report.told.is_some() };
        self.event_with(returned, &excuse.unwrap_or_default());
        if let Some((result, _)) = result.filter(|_| call.has_server_result()) {
            self.dialogue.laws.see_result(self.step.step, result, report.told.as_deref().unwrap_or_default());
        }
        let Some(told) = report.told.as_ref().filter(|_| !call.is_forbidden() && !is_unanswered) else { return };
        let has_gone_wrong = call.server_fault.is_some() || matches!(call.arguments, Arguments::Raw(_));
        let mut is_forwarded = match result {
            _ if has_gone_wrong => report.is_marked && !told.trim().is_empty(),
            Some((_, pieces)) => {
                (pieces.has_text() || report.is_marked)
                    && self.script.shared.borrow().recent_results.is_forwarded(pieces, told, rivals)
            }
            None => report.is_marked,
        };
        if let Some((result, _)) = result.filter(|_| !is_forwarded && report.is_marked && self.dialogue.laws.is_on()) {
            if result.is_protocol_error {
                self.event(EventKind::Law(LawEvent::ErrorTextLost { call: self.step.part(*part) }));
            }
            is_forwarded = result.is_protocol_error || self.dialogue.laws.is_cut_declared(result, told);
        }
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
