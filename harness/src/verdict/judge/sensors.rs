//! Whether the record can be believed: whole, from a sealed sandbox, and from sensors that were seen to work.

use std::collections::BTreeSet;

use super::case::{Case, Examiner};
use super::check_id::CheckId;
use super::checks::Declared;
use crate::contract::{Code, EventKind, Finding, Outline, Owner, Sensor};

const CONTROLLED: [Sensor; 3] = [Sensor::Tracer, Sensor::Dns, Sensor::Capture];

#[derive(Default)]
pub struct Sensors {
    next_seq: u64,
    controls: BTreeSet<Sensor>,
    sandbox_seen: bool,
    counters_read: bool,
    capture_closed: bool,
    ended: bool,
    /// A fault was reported, so what is missing because of it needs no report of its own.
    faulted: bool,
}

fn fault(message: impl Into<String>) -> Finding {
    Finding::new(Code::HarnessSensor, message).of_check(CheckId::Sensors)
}

impl Examiner for Sensors {
    fn declare(&self, _: &Outline) -> Vec<Declared> {
        vec![Declared::new(CheckId::Sensors, None)]
    }

    fn observe(&mut self, what: &EventKind, case: &mut Case) {
        let seq = case.seq.unwrap_or_default();
        let is_start = matches!(what, EventKind::Start { outline } if outline.scenario == case.result.name);
        let after_end = self.ended && !matches!(what, EventKind::Aborted { .. });
        if seq != self.next_seq || is_start != (seq == 0) || after_end {
            case.fail(fault(format!("the events are not whole: found event {} in place of {}", seq, self.next_seq)));
        }
        self.next_seq = seq.saturating_add(1);

        match what {
            EventKind::Sandbox { interfaces, routes, limits } => {
                self.sandbox_seen = true;
                if interfaces != &["lo"] || !routes.is_empty() {
                    let message = format!("the sandbox is not sealed: interfaces {interfaces:?}, routes {routes:?}");
                    case.stop(Finding::new(Code::HarnessEngine, message));
                }
                case.result.network.interfaces.clone_from(interfaces);
                case.result.network.routes.clone_from(routes);
                case.result.limits.clone_from(limits);
            }
            EventKind::Control { sensor } => drop(self.controls.insert(*sensor)),
            EventKind::Exec { by, .. } if by.owner != Owner::Proof && !self.is_ready() => {
                case.fail(fault("the subject started before every sensor had seen its control event"));
            }
            EventKind::SensorFault { sensor, problem } => {
                self.faulted = true;
                case.stop(fault(format!("the {sensor} sensor failed: {problem}")).help("run `proof doctor`"));
            }
            EventKind::Counters { .. } => self.counters_read = true,
            EventKind::Capture { packets, dropped } => {
                self.capture_closed = *packets > 0;
                (case.result.network.packets, case.result.network.dropped) = (*packets, *dropped);
                if *dropped > 0 {
                    case.fail(
                        fault(format!("the capture dropped {dropped} packets")).help("lower --jobs on a busy machine"),
                    );
                }
            }
            EventKind::End => self.ended = true,
            EventKind::Aborted { code, message } => {
                // A scenario that the budget kept from starting has no sensors to doubt. Any other abort does.
                let never_started = *code == Code::Timeout && seq == 1;
                self.faulted |= code.is_harness() || never_started;
                case.stop(Finding::new(*code, message));
                if never_started {
                    case.outline.known_failures.clear();
                }
            }
            _ => {}
        }
    }

    fn finish(self: Box<Self>, case: &mut Case) {
        let needed = [
            (self.ended, "the events have no end"),
            (self.is_ready(), "not every sensor saw its control event"),
            (self.counters_read, "the kernel's no-route counters were not read"),
            (self.capture_closed, "the capture was not drained"),
        ];
        match needed.into_iter().find(|(seen, _)| !seen) {
            None => case.hold(CheckId::Sensors),
            Some((_, problem)) if !self.faulted => case.stop(fault(problem)),
            Some(_) => {}
        }
    }
}

impl Sensors {
    fn is_ready(&self) -> bool {
        self.sandbox_seen && CONTROLLED.iter().all(|sensor| self.controls.contains(sensor))
    }
}
