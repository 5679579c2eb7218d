//! The headers with which an error tells the agent how long to wait.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimePrinter;

use super::Api;
use crate::contract::{ApiKind, ModelQuirk};

pub fn headers(api: Api, wait: Duration, quirks: &[ModelQuirk], now: SystemTime) -> Vec<(&'static str, String)> {
    if quirks.contains(&ModelQuirk::NoRetryAfter) {
        let names = ["x-ratelimit-reset-requests", "x-ratelimit-reset-tokens"];
        return names
            .into_iter()
            .filter(|_| api.kind() != ApiKind::Gemini)
            .map(|name| (name, as_go_duration(wait)))
            .collect();
    }
    // A date has no fractions, and must not be early.
    let until = now.checked_add(wait.saturating_add(Duration::from_millis(999)));
    let dates = http_date(now).zip(until.and_then(http_date));
    match dates.filter(|_| quirks.contains(&ModelQuirk::RetryDate)) {
        Some((now, until)) => vec![("date", now), ("retry-after", until)],
        None => {
            let seconds = wait.as_secs_f64().ceil() as u64;
            vec![("retry-after-ms", wait.as_millis().to_string()), ("retry-after", seconds.to_string())]
        }
    }
}

/// Nothing for a time after the year 9999.
fn http_date(time: SystemTime) -> Option<String> {
    DateTimePrinter::new().timestamp_to_rfc9110_string(&Timestamp::try_from(time).ok()?).ok()
}

/// Such as `20ms`, `1.5s` or `6m0s`.
fn as_go_duration(wait: Duration) -> String {
    let (minutes, seconds) = (wait.as_secs() / 60, (wait.as_millis() % 60_000) as f64 / 1000.0);
    match wait.as_secs() {
        0 => format!("{}ms", wait.as_millis()),
        1..60 => format!("{seconds}s"),
        60..3600 => format!("{minutes}m{seconds}s"),
        _ => format!("{}h{}m{seconds}s", minutes / 60, minutes % 60),
    }
}
