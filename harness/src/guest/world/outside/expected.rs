//! Holds each request against `expect.requests`. The judge does the counting.

use anyhow::{Context, Result};
use axum::http::request::Parts;

use super::routes::RouteMatcher;
use crate::contract::template::Scope;
use crate::contract::{EventKind, OutsideEvent, RequestFit, RequestPattern, TextExpect};
use crate::guest::record::recorder::Recorder;
use crate::guest::record::text_check::{Medium, TextCheck, templates};

pub struct ExpectedRequests(Vec<Entry>);

struct Entry {
    /// From 1.
    number: usize,
    route: RouteMatcher,
    body: Vec<TextCheck>,
}

impl ExpectedRequests {
    /// An entry whose texts cannot be sought is recorded as such, and left out.
    pub fn new(patterns: &[RequestPattern], scope: &Scope, recorder: &Recorder) -> Result<Self> {
        let mut entries = Vec::new();
        for (RequestPattern { route, body }, number) in patterns.iter().zip(1..) {
            let route = RouteMatcher::new(route).context("`expect.requests`")?;
            match checks(body, scope) {
                Ok(body) => entries.push(Entry { number, route, body }),
                Err(error) => {
                    let unusable = EventKind::Outside(OutsideEvent::BodyCheckUnusable { entry: number });
                    recorder.event_with(unusable, &format!("{error:#}"));
                }
            }
        }
        Ok(Self(entries))
    }

    fn about(&self, host: &str, head: &Parts) -> impl Iterator<Item = &Entry> {
        self.0.iter().filter(move |entry| entry.route.fits(host, head))
    }

    pub fn needs_body(&self, host: &str, head: &Parts) -> bool {
        self.about(host, head).any(|entry| !entry.body.is_empty())
    }

    pub fn fits(&self, host: &str, head: &Parts, body: &[u8]) -> Vec<RequestFit> {
        let fit = |entry: &Entry| {
            let unmet = entry.body.iter().filter(|check| check.problem(check.is_found_in(body)).is_some());
            RequestFit { entry: entry.number, unmet: unmet.map(|check| check.matcher).collect() }
        };
        self.about(host, head).map(fit).collect()
    }
}

fn checks(expect: &TextExpect, scope: &Scope) -> Result<Vec<TextCheck>> {
    let all = expect.matchers().flat_map(|matcher| templates(matcher, expect).iter().map(move |text| (matcher, text)));
    all.map(|(matcher, template)| TextCheck::new(matcher, template, scope, Medium::Body)).collect()
}
