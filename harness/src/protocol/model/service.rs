//! The provider's side of all five APIs, with what it remembers from one request to the next.

use std::time::SystemTime;

use axum::http::{HeaderValue, Method};
use serde_json::Value;

use super::answer::{Answer, Reply};
use super::breach::{Breach, Breaches};
use super::conversation::{ApiError, Form, Request};
use super::delivery::Delivery;
use super::draft::Draft;
use super::framing::Framing;
use super::issued::Issued;
use super::json::tokens_in;
use super::stored::StoredResponses;
use super::{Api, chat};
use crate::contract::{ApiKind, Finish, ModelQuirk, ProviderPlan, QuirkTarget, Strictness};

/// What the models advertise unless the suite has a window. Some agents refuse a model with a small one.
const USUAL_WINDOW: u64 = 131_072;

pub struct ModelService {
    plan: ProviderPlan,
    stored: StoredResponses,
    issued: Issued,
    /// A call has had an object as its arguments in Chat Completions, so an agent may send it back like that.
    has_given_object_arguments: bool,
    replies_with_pauses: usize,
    left_out: Vec<LeftOut>,
    reported_left_out: usize,
}

/// A request for a completion, as the provider has read it.
pub struct Received {
    pub api: Api,
    pub request: Request,
    /// With the stored items that it refers to put into its input.
    pub body: Value,
    pub breaches: Vec<Breach>,
    /// The API's own error, if the request is longer than the context window.
    pub overflow: Option<ApiError>,
}

/// Something that the suite asked for, and that an API has no form for.
#[derive(Clone, Debug, PartialEq)]
pub struct LeftOut {
    pub what: String,
    pub api: String,
}

impl ModelService {
    pub fn new(plan: &ProviderPlan) -> Self {
        Self {
            plan: plan.clone(),
            stored: StoredResponses::default(),
            issued: Issued::default(),
            has_given_object_arguments: false,
            replies_with_pauses: 0,
            left_out: Vec::new(),
            reported_left_out: 0,
        }
    }

    /// `target` is the path with its query, and `bytes` the length of the body as it was sent.
    pub fn receive(&mut self, api: Api, target: &str, mut body: Value, mut bytes: usize) -> Received {
        let (mut previous_answer, mut unknown) = (None, None);
        if api.kind() == ApiKind::Responses {
            previous_answer = self.stored.previous_answer(&body);
            match self.stored.expand_references(&mut body) {
                Ok(added_bytes) => bytes += added_bytes,
                Err(breach) => unknown = Some(breach),
            }
        }
        let breaches = match self.plan.strictness {
            Strictness::Nothing => Vec::new(),
            _ => unknown.map_or_else(|| self.breaches(api, &body), |breach| vec![breach]),
        };
        let mut request = Request { previous_answer, ..api.read(target, &body) };
        let tokens = tokens_in(bytes);
        request.form.input_tokens = self.plan.context_window.map(|window| tokens.min(window));
        let overflow = self.plan.context_window.filter(|window| tokens > *window).and_then(|window| {
            let error = api.overflow(&body, tokens, window);
            self.leave_out_if(error.is_none(), "the error of a full context", api.kind().name());
            error
        });
        Received { api, request, body, breaches, overflow }
    }

    fn breaches(&self, api: Api, body: &Value) -> Vec<Breach> {
        let mut breaches = Breaches(api.breaches(body));
        breaches.0.retain(|breach| !(self.has_given_object_arguments && breach.rule == chat::TEXT_ARGUMENTS));
        api.check_reasoning(body, &self.issued, &mut breaches);
        breaches.0
    }

    /// `quirks` are those of the step, beside the provider's own. `now` is on the subject's clock.
    pub fn respond(&mut self, received: &Received, reply: &Reply, quirks: &[ModelQuirk], now: SystemTime) -> Delivery {
        let (api, form) = (received.api, &received.request.form);
        let quirks = self.playable(api, form, [&self.plan.quirks, quirks].concat());
        let (mut delivery, given) = match reply {
            Reply::Answer(answer) => {
                let draft = self.draft(api, form, &quirks, answer);
                (Delivery::of_answer(api, &draft), draft)
            }
            Reply::Broken(how, answer) => Delivery::of_broken(api, &self.draft(api, form, &quirks, answer), *how),
            Reply::Error { error, .. } if error.is_event && form.stream => {
                let nothing = Draft::new(form, &quirks, &Answer::of_calls(Vec::new()));
                let nothing = Draft { blocks: Vec::new(), is_finished: false, ..nothing };
                return Delivery::of_error_event(api, &nothing, error);
            }
            Reply::Error { error, skips_wait } => {
                // The provider's own refusals never come from a proxy.
                let is_own = received.overflow.is_some() || error.param.is_some();
                return Delivery::of_error(api, error, *skips_wait, if is_own { &[] } else { &quirks }, now);
            }
            Reply::Unscripted => {
                let error = ApiError::new(400, "proof: the script has no answer for this request");
                let mut delivery = Delivery::of_error(api, &error, false, &[], now);
                delivery.headers.insert("x-should-retry", HeaderValue::from_static("false"));
                return delivery;
            }
        };
        delivery.pace(&mut self.replies_with_pauses, &quirks);
        api.issue(&given, &mut self.issued);
        self.has_given_object_arguments |= given.has(ModelQuirk::ObjectArguments);
        if api.kind() == ApiKind::Responses && received.body["store"] != false {
            self.stored.store(&received.body, api.answer(&given));
        }
        delivery
    }

    /// The answer to a request that needs no script, if there is such an endpoint.
    pub fn look_up(&mut self, api: Api, method: &Method, target: &str, body: &Value) -> Option<Value> {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let (path, window) = (path.trim_end_matches('/'), self.plan.context_window.unwrap_or(USUAL_WINDOW));
        let found = api.look_up(path, body, window).filter(|_| [Method::GET, Method::POST].contains(method));
        found.or_else(|| self.stored.look_up(method, path, query, body))
    }

    /// What has been left out for the first time since the last call.
    pub fn newly_left_out(&mut self) -> Vec<LeftOut> {
        let reported = std::mem::replace(&mut self.reported_left_out, self.left_out.len());
        self.left_out[reported..].to_vec()
    }

    fn leave_out_if(&mut self, is_left_out: bool, what: &str, api: &str) {
        if is_left_out && !self.left_out.iter().any(|known| known.what == what && known.api == api) {
            self.left_out.push(LeftOut { what: what.to_owned(), api: api.to_owned() });
        }
    }

    /// The quirks that this request's answer has a form for.
    fn playable(&mut self, api: Api, form: &Form, mut quirks: Vec<ModelQuirk>) -> Vec<ModelQuirk> {
        let has_events = matches!(api.framing(form), Framing::Events { .. });
        quirks.retain(|quirk| {
            let (row, name) = (quirk.row(), api.kind().name());
            let lacking = match row.target {
                _ if !row.apis.contains(&api.kind()) => name.to_owned(),
                QuirkTarget::Streams | QuirkTarget::ParallelCalls if !form.stream => format!("{name} without a stream"),
                QuirkTarget::Streams if !has_events => format!("{name} without server-sent events"),
                _ => return true,
            };
            self.leave_out_if(true, &format!("the quirk `{}`", row.name), &lacking);
            false
        });
        quirks
    }

    fn draft<'a>(&mut self, api: Api, form: &'a Form, quirks: &'a [ModelQuirk], answer: &Answer) -> Draft<'a> {
        let (draft, kind) = (Draft::new(form, quirks, answer), api.kind());
        let hides_thought = kind == ApiKind::Chat && draft.thought().is_some() && !chat::shows_reasoning(&draft);
        self.leave_out_if(hides_thought, "reasoning", kind.name());
        let is_withheld = matches!(answer.finish, Finish::Refusal | Finish::ContentFilter);
        self.leave_out_if(kind == ApiKind::Ollama && is_withheld, "the mark of a refused answer", kind.name());
        let takes_objects =
            matches!(kind, ApiKind::Gemini | ApiKind::Ollama) || kind == ApiKind::Messages && !form.stream;
        let is_broken = |arguments| !serde_json::from_str(arguments).is_ok_and(|value: Value| value.is_object());
        let mends = takes_objects && answer.calls().any(|call| is_broken(&call.arguments));
        self.leave_out_if(mends, "the broken part of a call's arguments", kind.name());
        draft
    }
}
