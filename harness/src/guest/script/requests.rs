//! The steps that go past the model, while a request waits for it: `request`, `idle`, and a call's `client`.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::matching::{Text, or_error};
use super::player::{Outcome, Player};
use crate::contract::{
    Call, ClientConduct, Directive, EventKind, HttpHead, Matcher, Report, RequestStep, ServerRequest, Side,
};
use crate::guest::world::tap::{Course, Expected, Standing};
use crate::protocol::mcp;

impl Player<'_, '_> {
    /// Nothing, if the agent ends first.
    async fn direct(&self, directive: Directive) -> Result<Option<Report>> {
        let (director, run) =
            self.script.director.as_ref().zip(self.agent_run()).context("the agent takes no directives")?;
        tokio::select! { biased; report = director.direct(&directive) => report.map(Some), _ = run.ended() => Ok(None) }
    }

    pub async fn idle(&mut self, time: Duration) -> Result<Outcome> {
        let has_passed = match (&self.script.director, self.agent_run()) {
            (Some(_), _) => self.direct(Directive::Idle(time)).await?.is_some(),
            (None, Some(run)) => {
                tokio::select! { () = self.script.clock.sleep(time) => true, _ = run.ended() => false }
            }
            (None, None) => false,
        };
        Ok(if has_passed { Outcome::Ended } else { Outcome::Unfinished })
    }

    /// Before the model makes these calls.
    pub async fn direct_client(&self, calls: &[&Call]) -> Result<()> {
        if calls.iter().all(|call| call.client == ClientConduct::default()) {
            return Ok(());
        }
        let rendered = |Call { client, .. }: &&Call| {
            let elicit = client.elicit.as_ref().map(|result| self.scope.render_json(result)).transpose()?;
            let sample = client.sample.as_ref().map(|text| self.scope.render(text)).transpose()?;
            Ok(ClientConduct { elicit, sample, ..*client })
        };
        self.direct(Directive::NextCalls(calls.iter().map(rendered).collect::<Result<_>>()?)).await.map(drop)
    }

    pub async fn request(&mut self, step: &RequestStep) -> Result<Outcome> {
        let (request, ledger, part) = (self.rendered(step)?, &self.script.ledger, self.step.part(0));
        let tool = request.params["name"].as_str().unwrap_or_default().to_owned();
        let expected = Expected {
            part,
            server: request.server.clone(),
            tool,
            arguments: None,
            standing: Standing::Requested,
            fault: None,
            scripted_result: None,
            is_to_be_cancelled: false,
        };
        ledger.open(part.conversation, vec![expected]);
        self.begin_watching_writes();
        let received = Some(self.script.clock.elapsed());
        let Some(Report { response, problem, http }) = self.direct(Directive::Request(request)).await? else {
            return Ok(Outcome::Unfinished);
        };
        let course =
            Course { received, answered: Some(self.script.clock.elapsed()), ..ledger.courses(part.conversation)[0] };
        ledger.close(part.conversation);

        let refusal =
            http.as_ref().filter(|head| head.status >= 400).map(|head| json!({ "error": { "status": head.status } }));
        let Some(response) = response.or(refusal) else {
            self.record_match(0, Matcher::Done, Side::Server, Some(problem.unwrap_or_default()));
            return Ok(Outcome::Impossible);
        };
        self.record_match(0, Matcher::Done, Side::Server, None);
        let (is_error, answer) = match &response["error"] {
            Value::Null => (mcp::is_failure(&response["result"]), &response["result"]),
            error => (true, error),
        };
        let answered = EventKind::ServerAnswered { part, error: is_error, code: response["error"]["code"].as_i64() };
        self.event_with(answered, &answer.to_string());
        self.check_http(step, http.as_ref());
        self.check_courses(&[(0, &step.request.server, &step.course, course)]);
        let text = Text {
            side: Side::Server,
            surroundings: mcp::tool_result(&response).whole,
            ..Text::of_output(answer.to_string())
        };
        Ok(if self.match_result(0, &step.result, &[text]) { Outcome::Ended } else { Outcome::DeadEnd })
    }

    fn rendered(&self, RequestStep { request, course, .. }: &RequestStep) -> Result<ServerRequest> {
        let mut params = self.scope.render_json(&request.params)?;
        if course.progress.is_some() && params["_meta"].is_null() {
            params["_meta"] = json!({ "progressToken": format!("step-{}", self.step.step) });
        }
        let (method, headers) = (self.scope.render(&request.method)?, self.rendered_headers(&request.headers)?);
        Ok(ServerRequest { server: request.server.clone(), method, params, headers, is_bare: request.is_bare })
    }

    fn rendered_headers(&self, headers: &BTreeMap<String, Option<String>>) -> Result<BTreeMap<String, Option<String>>> {
        let render = |text: &Option<String>| text.as_ref().map(|text| self.scope.render(text)).transpose();
        headers.iter().map(|(name, text)| Ok((name.to_lowercase(), render(text)?))).collect()
    }

    fn check_http(&self, RequestStep { status, headers, .. }: &RequestStep, head: Option<&HttpHead>) {
        let Some(head) = head else { return };
        if let Some(wanted) = status {
            let unmet = (head.status != *wanted).then(|| format!("{}, not {wanted}", head.status));
            self.record_match(0, Matcher::Status, Side::Server, unmet);
        }
        let unmet = |(name, wanted): (String, Option<String>)| {
            let values: Vec<&str> =
                head.headers.iter().filter(|(own, _)| *own == name).map(|(_, value)| &**value).collect();
            let holds = wanted.map_or(values.is_empty(), |wanted| values.iter().any(|value| value.contains(&wanted)));
            (!holds).then(|| {
                if values.is_empty() { format!("there is no {name}") } else { format!("{name}: {}", values.join(", ")) }
            })
        };
        if !headers.is_empty() {
            let unmet = self.rendered_headers(headers).map(|headers| headers.into_iter().find_map(unmet));
            self.record_match(0, Matcher::Headers, Side::Server, or_error(unmet));
        }
    }
}
