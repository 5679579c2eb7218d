//! A reply as an HTTP response: whole, streamed, or broken on purpose.

use std::io;

use axum::Json;
use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::Value;

use super::*;

pub fn respond(form: &Form, reply: &Reply) -> Response {
    let content_type = [(header::CONTENT_TYPE, if form.stream { "text/event-stream" } else { "application/json" })];
    match reply {
        Reply::Turn(turn) => (content_type, pieces(form, turn).concat()).into_response(),
        Reply::Broken(fault) => (content_type, broken(form, *fault)).into_response(),
        Reply::Unscripted => {
            let response = error_response(form.api, 400, "proof: the script has no answer for this request");
            ([("x-should-retry", "false")], response).into_response()
        }
        Reply::Error { status, retry_after } => {
            let mut response = error_response(form.api, *status, "proof: a scripted failure of the model");
            // The official SDKs obey this one, which saves a scenario their seconds of back-off.
            response
                .headers_mut()
                .insert("retry-after-ms", retry_after.map_or(1, |wait| wait.as_millis() as u64).into());
            if let Some(wait) = retry_after {
                response.headers_mut().insert(header::RETRY_AFTER, (wait.as_secs_f64().ceil() as u64).into());
            }
            response
        }
    }
}

pub fn error_response(api: Api, status: u16, message: &str) -> Response {
    let body = if api == Api::Anthropic { anthropic::error(status, message) } else { chat::error(status, message) };
    (StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), Json(body)).into_response()
}

fn pieces(form: &Form, turn: &Turn) -> Vec<String> {
    let named = |event: &Value| format!("event: {}\ndata: {event}\n\n", string(&event["type"]));
    let whole = |body: Value| halves(&body.to_string()).map(str::to_owned).into();
    match (form.api, form.stream) {
        (Api::Chat, true) => {
            let events = chat::events(form, turn);
            events.iter().map(|event| format!("data: {event}\n\n")).chain(["data: [DONE]\n\n".to_owned()]).collect()
        }
        (Api::Responses, true) => responses::events(form, turn).iter().map(named).collect(),
        (Api::Anthropic, true) => anthropic::events(form, turn).iter().map(named).collect(),
        (Api::Chat, false) => whole(chat::whole(form, turn)),
        (Api::Responses, false) => whole(responses::whole(form, turn)),
        (Api::Anthropic, false) => whole(anthropic::whole(form, turn)),
    }
}

/// The first half of an answer, and then the fault.
fn broken(form: &Form, fault: StreamFault) -> Body {
    let pieces = pieces(form, &Turn::Text("This answer breaks off".to_owned()));
    let (beginning, next) = (pieces[..pieces.len() / 2].concat(), &pieces[pieces.len() / 2]);
    if fault == StreamFault::Malformed {
        return format!("{beginning}{}\n\n", &next[..next.len() * 3 / 4]).into();
    }
    let ending = async move {
        match fault {
            StreamFault::Stall => std::future::pending().await,
            // Lets the beginning go out before the connection is dropped.
            _ => tokio::task::yield_now().await,
        }
        Err(io::Error::other("cut"))
    };
    Body::from_stream(stream::iter([Ok(beginning)]).chain(stream::once(ending)))
}
