//! The key `expect` of a call or a `request`. Doc comments here are what an editor shows.

use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::Deserialize;

use super::located::Located;
use super::outside::file_glob;
use super::source::Mistake;
use super::values::{self, Captures, Matchers, TextExpect};
use super::words::ExpectedError;
use crate::contract::{self, CourseExpect, EnvChanges, FreeForm, Matcher, Part, ResultExpect, Span};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CallExpect {
    /// Texts that must be in the server's result and, for a call, in what the agent tells the model.
    contains: Located<Vec<String>>,
    /// Texts that may be neither in the server's result nor in anything that the agent has told the model since the
    /// call.
    lacks: Located<Vec<String>>,
    /// A regex that must match the server's result.
    matches: Option<Located<String>>,
    /// The value that each of these JSONPaths must find. Paths start at a call's structured result or else its text,
    /// and at a request's `result`.
    json: Located<FreeForm>,
    /// Whether the server must answer with an error. `true` is `isError` or any JSON-RPC error, and a number is the
    /// JSON-RPC error with that code. The default is `false`.
    pub error: Located<ExpectedError>,
    /// The most time that the server may take to answer, on the sandbox's clock.
    within: Located<Option<Span>>,
    /// The least number of progress notifications that the server must send before its answer.
    progress: Located<Option<NonZeroU64>>,
    /// Globs for the only files that the server may make, change or delete before it answers. `[]` allows none.
    pub writes: Located<Option<Vec<String>>>,
    /// The HTTP status that the response must have. This is only for a `request` to an HTTP server.
    pub status: Located<Option<u16>>,
    /// A text that each of these response headers must contain, or `null` for one that must be absent. This is only for
    /// a `request` to an HTTP server.
    pub headers: Located<EnvChanges>,
    /// With `true`, the model makes the call whether or not the tool was offered, and the server must never get it. A
    /// tool of the agent's own must be offered, and the call must have no effect.
    pub blocked: Located<bool>,
}

pub fn result_expect(text: &TextExpect, capture: &Captures) -> Result<(ResultExpect, Matchers), Mistake> {
    let mut matchers = text.matchers();
    matchers.extend(capture.location().filter(|_| !capture.is_empty()).map(|at| (Matcher::Capture, at)));
    Ok((ResultExpect { text: text.lower()?, capture: values::captures(capture)?, ..Default::default() }, matchers))
}

impl CallExpect {
    /// `server` is the one that answers, if any does. The part has its checks and what is expected of an error.
    pub fn lower(
        &self,
        capture: &Captures,
        server: Option<&contract::Server>,
    ) -> Result<(ResultExpect, CourseExpect, Part), Mistake> {
        let Self { contains, lacks, matches, json, error, within, progress, writes, status, headers, .. } = self;
        let text = TextExpect { contains: contains.clone(), lacks: lacks.clone(), matches: matches.clone() };
        let (mut result, mut checks) = result_expect(&text, capture)?;
        values::not_empty(json, json.0.len())?;
        values::not_empty(headers, headers.0.len())?;
        json.0.keys().try_for_each(|query| values::json_path(query, json))?;
        result.json = json.get();

        let needs_answer = "this is seen at a server, so it needs a SERVER.TOOL that its server answers";
        within.require(within.is_none() || server.is_some(), needs_answer)?;
        progress.require(progress.is_none() || server.is_some(), needs_answer)?;
        let can_write = server.is_some_and(|server| server.access().is_none());
        writes.require(
            writes.is_none() || can_write,
            "`writes` needs an answer of a server with a `command` or a `url`",
        )?;
        let globs = writes.as_ref().map(|globs| globs.iter().map(|glob| file_glob(glob, writes)).collect());
        let course = CourseExpect {
            within: within.map(|span| span.0),
            progress: progress.map(u64::from),
            writes: globs.transpose()?,
        };
        checks.extend(values::written([
            (Matcher::Json, json.location()),
            (Matcher::Within, within.location()),
            (Matcher::Progress, progress.location()),
            (Matcher::Writes, writes.location()),
            (Matcher::Status, status.location()),
            (Matcher::Headers, headers.location()),
        ]));
        let part = Part {
            error: matches!(**error, ExpectedError::Some | ExpectedError::Code(_)),
            error_code: if let ExpectedError::Code(code) = **error { Some(code) } else { None },
            takes_any_answer: **error == ExpectedError::Any,
            checks,
            ..Part::default()
        };
        Ok((result, course, part))
    }
}
