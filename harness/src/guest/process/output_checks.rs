//! `expect.stdout` and `expect.stderr`, checked as the agent's output streams by.

use anyhow::Result;
use regex::bytes::Regex;

use crate::contract::template::{self, Scope};
use crate::contract::{EventKind, MAX_MATCHED_OUTPUT_BYTES, Matcher, Side, TextExpect};
use crate::guest::record::needles::{Needles, Scanner};
use crate::guest::record::recorder::Recorder;

pub struct OutputChecks {
    side: Side,
    expect: TextExpect,
    /// Over `contains`, then `lacks`.
    scanner: Scanner,
    /// All of the output, if a regex or a template needs it.
    kept: Option<Vec<u8>>,
}

impl OutputChecks {
    /// A template can name a value that is yet to be captured, so only fixed texts are searched for on the way.
    pub fn new(side: Side, expect: &TextExpect, scope: &Scope) -> Self {
        let texts = || expect.contains.iter().chain(&expect.lacks);
        let fixed = texts().enumerate().filter(|(_, text)| is_fixed(text));
        let known = fixed.filter_map(|(label, text)| Some((label, scope.render(text).ok()?)));
        let keeps = expect.matches.is_some() || !texts().all(|text| is_fixed(text));
        Self { side, expect: expect.clone(), scanner: Needles::new(known, false).scanner(), kept: keeps.then(Vec::new) }
    }

    pub fn feed(&mut self, chunk: &[u8], recorder: &Recorder) {
        self.scanner.feed(chunk);
        match &mut self.kept {
            Some(kept) if kept.len() + chunk.len() <= MAX_MATCHED_OUTPUT_BYTES => kept.extend_from_slice(chunk),
            Some(_) => recorder.limit("the bytes of output under `matches` or a template", MAX_MATCHED_OUTPUT_BYTES),
            None => {}
        }
    }

    /// Of an agent that was stopped, only what it should not have printed tells anything.
    pub fn judge(&self, scope: &Scope, recorder: &Recorder, was_stopped: bool) {
        for check in self.expect.matchers() {
            let unmet =
                self.unmet(check, scope).unwrap_or_else(|error| Some(format!("{error:#}")).filter(|_| !was_stopped));
            if !was_stopped || check == Matcher::Lacks && unmet.is_some() {
                let event = EventKind::Checked { part: None, check, held: unmet.is_none(), side: self.side };
                recorder.event_with(event, &unmet.unwrap_or_default());
            }
        }
    }

    fn unmet(&self, matcher: Matcher, scope: &Scope) -> Result<Option<String>> {
        let kept = self.kept.as_deref().unwrap_or_default();
        if let (Matcher::Matches, Some(pattern)) = (matcher, &self.expect.matches) {
            let pattern = scope.render_filled(pattern)?;
            return Ok((!Regex::new(&pattern)?.is_match(kept)).then(|| format!("no match for {pattern}")));
        }
        let (templates, first_label, is_wanted) = match matcher {
            Matcher::Contains => (&self.expect.contains, 0, true),
            _ => (&self.expect.lacks, self.expect.contains.len(), false),
        };
        for (template, label) in templates.iter().zip(first_label..) {
            let text = scope.render_filled(template)?;
            if is_wanted
                != (self.scanner.found.contains(&label) || memchr::memmem::find(kept, text.as_bytes()).is_some())
            {
                return Ok(Some(format!("{} {text:?}", if is_wanted { "missing" } else { "found" })));
            }
        }
        Ok(None)
    }
}

fn is_fixed(template: &str) -> bool {
    template::names(template).is_ok_and(|names| names.is_empty())
}
