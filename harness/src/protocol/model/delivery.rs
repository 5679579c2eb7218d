//! How a reply is cut, timed and ended on its way to the agent. Every fault of the wire is made here.

use std::io;
use std::time::{Duration, SystemTime};

use axum::Json;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};

use super::conversation::ApiError;
use super::draft::Draft;
use super::{Api, break_point, retry_after};
use crate::contract::{Finish, ModelQuirk, StreamBreak, StreamFault};

/// Without a pause at a cut, a client such as Node's `fetch` reads the pieces on both sides as one.
const PAUSE: Duration = Duration::from_millis(20);
/// A client is slow to begin reading its first body.
const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// Unless the suite asks for them, pauses stop after this many replies, so that a long loop stays fast.
const MAX_REPLIES_WITH_UNASKED_PAUSE: usize = 25;
const MAX_PAUSES_INSIDE_CHARACTERS: usize = 4;
const SERVER_ERROR: &str = "proof: a scripted failure in the middle of the answer";
const JSON: &str = "application/json";

/// An HTTP response before it is sent.
pub struct Delivery {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The offsets at which one write ends and the next begins, in order.
    pub cuts: Vec<usize>,
    /// One at each cut, or none at all.
    pub pauses: Vec<Duration>,
    pub ending: BodyEnding,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BodyEnding {
    Clean,
    Dropped,
    Stalled,
}

pub fn error_response(api: Api, error: &ApiError) -> Response {
    (status_of(error), Json(api.error(error))).into_response()
}

fn status_of(error: &ApiError) -> StatusCode {
    StatusCode::from_u16(error.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

impl Delivery {
    fn new(status: StatusCode, content_type: &'static str, body: String) -> Self {
        let headers = HeaderMap::from_iter([(header::CONTENT_TYPE, HeaderValue::from_static(content_type))]);
        Self { status, headers, body: body.into(), cuts: Vec::new(), pauses: Vec::new(), ending: BodyEnding::Clean }
    }

    /// A 200. A network cuts a stream anywhere, so it is cut inside an event, and inside a character if it has a
    /// wide one. Only that is worth a pause.
    fn of_body(api: Api, draft: &Draft, body: String) -> Self {
        let wide = body.char_indices().filter(|(_, character)| !character.is_ascii());
        let mut inside_characters = wide.map(|(start, _)| start + 1);
        let (mut cuts, pauses_at_cuts) = match (draft.has(ModelQuirk::Fragments), draft.form.stream) {
            (true, _) => {
                let step = inside_characters.clone().count().div_ceil(MAX_PAUSES_INSIDE_CHARACTERS).max(1);
                let inside_line_end = body.find("\r\n").map(|start| start + 1);
                // Some clients read only the last event, which repeats the whole answer.
                let others = [inside_characters.clone().next_back(), inside_line_end, Some(body.len() / 2)];
                (inside_characters.step_by(step).chain(others.into_iter().flatten()).collect(), true)
            }
            (false, true) if body.is_ascii() => (vec![body.len() / 2], false),
            (false, true) => (Vec::from_iter(inside_characters.next()), true),
            (false, false) => (Vec::new(), false),
        };
        cuts.sort_unstable();
        cuts.dedup();
        let content_type = if draft.form.stream { api.framing(draft.form).content_type() } else { JSON };
        let pauses = if pauses_at_cuts { vec![PAUSE; cuts.len()] } else { Vec::new() };
        Self { cuts, pauses, ..Self::new(StatusCode::OK, content_type, body) }
    }

    /// Fits the pauses to how many replies have had some, and counts this one.
    pub(super) fn pace(&mut self, replies_with_pauses: &mut usize, quirks: &[ModelQuirk]) {
        let Some(first) = self.pauses.first_mut() else { return };
        *replies_with_pauses += 1;
        if *replies_with_pauses == 1 {
            *first = FIRST_PAUSE;
        } else if *replies_with_pauses > MAX_REPLIES_WITH_UNASKED_PAUSE && !quirks.contains(&ModelQuirk::Fragments) {
            self.pauses.clear();
        }
    }

    pub(super) fn of_answer(api: Api, draft: &Draft) -> Self {
        let body = match draft.form.stream {
            true => api.framing(draft.form).write(&api.stream(draft), draft.quirks),
            false => api.answer(draft).to_string(),
        };
        Self::of_body(api, draft, body)
    }

    /// Also gives as much of the answer as the agent may have got.
    pub(super) fn of_broken<'a>(api: Api, whole: &Draft<'a>, how: StreamBreak) -> (Self, Draft<'a>) {
        let mut part = break_point::cut(whole, how.at);
        let error = ApiError::new(500, SERVER_ERROR);
        let delivery = match how.fault {
            StreamFault::Limit => {
                part = Draft { finish: Finish::Length, is_finished: true, ..part };
                Self::of_answer(api, &part)
            }
            StreamFault::Error if whole.form.stream => Self::of_error_event(api, &part, &error),
            StreamFault::Error => {
                let status = if whole.has(ModelQuirk::ErrorChunk) { StatusCode::OK } else { status_of(&error) };
                Self::new(status, JSON, api.error(&error).to_string())
            }
            StreamFault::End if whole.has(ModelQuirk::EmptyBody) => Self::of_body(api, whole, String::new()),
            StreamFault::End | StreamFault::Malformed | StreamFault::Cut | StreamFault::Stall => {
                let (beginning, next) = split_at_break(api, whole, &part, how);
                let torn = &next[..next.floor_char_boundary(next.trim_end().len() * 3 / 4)];
                // So that the agent sees an answer begin, even where its first event is the whole call.
                let begun = if beginning.is_empty() { torn } else { &beginning };
                let (body, ending) = match how.fault {
                    StreamFault::Cut => (begun.to_owned(), BodyEnding::Dropped),
                    StreamFault::Stall => (begun.to_owned(), BodyEnding::Stalled),
                    StreamFault::Malformed => (format!("{beginning}{torn}\n\n"), BodyEnding::Clean),
                    _ => (beginning, BodyEnding::Clean),
                };
                Self { ending, ..Self::of_body(api, whole, body) }
            }
        };
        (delivery, part)
    }

    /// The stream of an unfinished draft, and then the error.
    pub(super) fn of_error_event(api: Api, part: &Draft, error: &ApiError) -> Self {
        let events = [api.stream(part), api.error_events(part, error)].concat();
        Self::of_body(api, part, api.framing(part.form).write(&events, part.quirks))
    }

    /// `now` is on the subject's clock.
    pub(super) fn of_error(
        api: Api,
        error: &ApiError,
        skips_wait: bool,
        quirks: &[ModelQuirk],
        now: SystemTime,
    ) -> Self {
        let status = status_of(error);
        let mut delivery = match quirks.contains(&ModelQuirk::HtmlError) {
            true => {
                let page = format!(
                    "<html>\r\n<head><title>{status}</title></head>\r\n<body><h1>{status}</h1></body>\r\n</html>\r\n"
                );
                Self::new(status, "text/html", page)
            }
            false => Self::new(status, JSON, api.error(error).to_string()),
        };
        let headers = match error.retry_after {
            Some(wait) => retry_after::headers(api, wait, quirks, now),
            None if skips_wait && !quirks.contains(&ModelQuirk::NoRetryAfter) => {
                vec![("retry-after-ms", "1".to_owned())]
            }
            None => Vec::new(),
        };
        for (name, value) in headers {
            delivery.headers.insert(name, value.parse().expect("numbers and dates are ASCII"));
        }
        delivery
    }

    /// Pauses are real time. What `hold` gives lives through each, to keep a virtual clock from jumping meanwhile.
    pub fn into_response<Hold: Send + 'static>(self, hold: impl Fn() -> Hold + Send + 'static) -> Response {
        let Self { status, headers, body, cuts, pauses, ending } = self;
        if cuts.is_empty() && ending == BodyEnding::Clean {
            return (status, headers, body).into_response();
        }
        let bounds = [&[0], &cuts[..], &[body.len()]].concat();
        let pieces: Vec<Bytes> = bounds.windows(2).map(|ends| body.slice(ends[0]..ends[1])).collect();
        let pieces = stream::iter(pieces).enumerate().then(move |(index, piece)| {
            let held = index.checked_sub(1).and_then(|cut| pauses.get(cut)).map(|pause| (*pause, hold()));
            async move {
                if let Some((pause, _real_time)) = held {
                    tokio::time::sleep(pause).await;
                }
                Ok(piece)
            }
        });
        let failure = stream::iter((ending != BodyEnding::Clean).then_some(ending)).then(|ending| async move {
            match ending {
                BodyEnding::Stalled => std::future::pending().await,
                // Lets the beginning go out before the connection is dropped.
                _ => tokio::task::yield_now().await,
            }
            Err(io::Error::other("cut"))
        });
        (status, headers, Body::from_stream(pieces.chain(failure))).into_response()
    }
}

/// What is sent before a break, and the piece that would have come next.
fn split_at_break(api: Api, whole: &Draft, part: &Draft, how: StreamBreak) -> (String, String) {
    if !whole.form.stream {
        let mut beginning = api.answer(whole).to_string();
        let rest = beginning.split_off(beginning.floor_char_boundary(beginning.len() / 2));
        return (beginning, rest);
    }
    let mut to_first_call = whole.clone();
    let first_call = whole.first_call();
    to_first_call.blocks.truncate(first_call.map_or(usize::MAX, |index| index + 1));
    let all = api.stream(&to_first_call);
    let sent = match how.at {
        // A fault of the connection falls half-way through the events, which is before the call's last piece.
        None if how.fault != StreamFault::End => all[..(all.len() - usize::from(first_call.is_some())) / 2].to_vec(),
        _ => api.stream(part),
    };
    let framing = api.framing(whole.form);
    let next = &all[sent.len().min(all.len() - 1)];
    // The next piece may be torn, and the tear must fall in the event, not in a comment before it.
    let quirks: Vec<_> = whole.quirks.iter().copied().filter(|quirk| *quirk != ModelQuirk::Comments).collect();
    (framing.join(&sent, whole.quirks), framing.frame(sent.len(), next, &quirks))
}
