//! What a server did between getting a request and answering it: how long it took, its progress and its files.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::matching::or_error;
use super::player::Player;
use crate::contract::{CourseExpect, EventKind, Matcher, Owner, Side, path_glob, shown_path, shown_time};
use crate::guest::sensor::tracer::Write;
use crate::guest::world::tap::Course;

const MAX_NAMED_FILES: usize = 100;

/// A call's place in its step, its server, what is expected, and what happened.
pub type CheckedCourse<'a> = (usize, &'a str, &'a CourseExpect, Course);

impl Player<'_, '_> {
    pub fn begin_watching_writes(&self) {
        self.script
            .programs
            .tracer
            .writes
            .iter()
            .filter(|_| self.current_step().checks_writes())
            .for_each(|log| log.begin());
    }

    /// For all the calls that were open together. One that never reached its server has failed already.
    pub fn check_courses(&self, calls: &[CheckedCourse]) {
        let log = self.script.programs.tracer.writes.as_ref().filter(|_| self.current_step().checks_writes());
        let writes = log.map(|log| log.end()).unwrap_or_default();
        for &(part, server, expect, course) in calls {
            let Some(received) = course.received else { continue };
            let ended = course.answered.unwrap_or(self.script.clock.elapsed());
            let record = |matcher, unmet| self.record_match(part, matcher, Side::Server, unmet);
            if let Some(within) = expect.within {
                let shown = |time: Duration| shown_time(time.as_millis() as u64);
                let taken = ended.saturating_sub(received);
                let unmet = match course.answered {
                    Some(_) => {
                        (taken > within).then(|| format!("it took {}, more than {}", shown(taken), shown(within)))
                    }
                    None => Some(format!("no answer came in {}", shown(taken))),
                };
                record(Matcher::Within, unmet);
            }
            if let Some(least) = expect.progress {
                let count = course.progress_notifications;
                record(Matcher::Progress, (count < least).then(|| format!("{count}, not at least {least}")));
            }
            if expect.writes.is_some() {
                let own =
                    writes.iter().filter(|write| (received..=ended).contains(&write.at) && self.is_by(server, write));
                let paths: BTreeSet<&Path> = own.map(|write| &*write.path).collect();
                let named = paths.iter().take(MAX_NAMED_FILES).map(|path| shown_path(path)).collect();
                self.event(EventKind::CallWrote { part: self.step.part(part), paths: named });
                let together = calls.iter().filter(|(_, other, ..)| *other == server);
                let allowed = together.flat_map(|(_, _, expect, _)| expect.writes.iter().flatten());
                record(Matcher::Writes, or_error(self.unlisted(paths, allowed)));
            }
        }
    }

    /// A server with a `url` is one of the services.
    fn is_by(&self, server: &str, write: &Write) -> bool {
        match &write.by {
            Owner::Server(name) => name == server,
            _ => self.script.scenario.servers[server].is_http(),
        }
    }

    fn unlisted<'a>(&self, paths: BTreeSet<&Path>, globs: impl Iterator<Item = &'a String>) -> Result<Option<String>> {
        let globs: Vec<_> = globs.map(|glob| path_glob(&self.scope.render(glob)?)).collect::<Result<_>>()?;
        let unlisted = paths.into_iter().filter(|path| !globs.iter().any(|glob| glob.is_match(path)));
        Ok(unlisted.take(MAX_NAMED_FILES).map(shown_path).reduce(|all, path| format!("{all}\n{path}")))
    }
}
