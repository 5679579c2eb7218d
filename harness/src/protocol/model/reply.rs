//! A reply as an HTTP response: whole, streamed, or broken on purpose.

use std::io;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde::Serialize;

use super::Api;
use super::answer::Answer;
use super::conversation::{ApiError, Form, Turn};
use super::json::halves;
use crate::contract::{StreamBreak, StreamFault};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Answer(Answer),
    /// Unless the error says how long to wait, `skips_wait` tells the official SDKs not to.
    Error {
        error: ApiError,
        skips_wait: bool,
    },
    /// The beginning of this answer, and then the fault.
    Broken(StreamBreak, Answer),
    /// The script has no answer. Unlike an outage, this is not worth a retry.
    Unscripted,
}

pub fn respond(api: Api, form: &Form, reply: &Reply) -> Response {
    let content_type = [(header::CONTENT_TYPE, if form.stream { api.stream_type(form) } else { "application/json" })];
    match reply {
        Reply::Answer(answer) if form.stream => {
            (content_type, chunked(api.stream(form, &answer.turn()).concat())).into_response()
        }
        Reply::Answer(answer) => Json(api.answer(form, &answer.turn())).into_response(),
        Reply::Broken(how, answer) => (content_type, broken(api, form, &answer.turn(), how.fault)).into_response(),
        Reply::Unscripted => {
            let response = error_response(api, &ApiError::new(400, "proof: the script has no answer for this request"));
            ([("x-should-retry", "false")], response).into_response()
        }
        Reply::Error { error, skips_wait } => {
            let mut response = error_response(api, error);
            let wait_ms = error.retry_after.map(|wait| wait.as_millis() as u64).or(skips_wait.then_some(1));
            let wait = error.retry_after.map(|wait| wait.as_secs_f64().ceil() as u64);
            for (name, value) in [("retry-after-ms", wait_ms), ("retry-after", wait)] {
                value.map(|value| response.headers_mut().insert(name, value.into()));
            }
            response
        }
    }
}

pub fn error_response(api: Api, error: &ApiError) -> Response {
    (StatusCode::from_u16(error.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), Json(api.error(error)))
        .into_response()
}

/// A network cuts a stream anywhere, so this one is cut inside an event, and inside a character if it has a wide one.
fn chunked(stream: String) -> Body {
    let mut first = Bytes::from(stream);
    let inside_character = first.iter().position(|byte| !byte.is_ascii()).map(|start| start + 1);
    let second = first.split_off(inside_character.unwrap_or(first.len() / 2));
    Body::from_stream(stream::iter([first, second].map(io::Result::Ok)))
}

fn broken(api: Api, form: &Form, turn: &Turn, fault: StreamFault) -> Body {
    let pieces = match form.stream {
        true => api.stream(form, turn),
        false => halves(&api.answer(form, turn).to_string()).map(str::to_owned).into(),
    };
    // Of a call, at most half of its arguments may arrive, or the agent would be right to run it.
    let half = if let Turn::Calls(_) = turn { (pieces.len() - 1) / 2 } else { pieces.len() / 2 };
    let (mut beginning, next) = (pieces[..half].concat(), &pieces[half]);
    let torn = &next[..next.floor_char_boundary(next.len() * 3 / 4)];
    if fault == StreamFault::Malformed {
        return format!("{beginning}{torn}\n\n").into();
    }
    if beginning.is_empty() {
        torn.clone_into(&mut beginning);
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
