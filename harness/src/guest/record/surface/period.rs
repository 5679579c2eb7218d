//! Tells whether a date or a time in a text could have been read from the subject's clock.

use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp, ToSpan};

const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
/// Yesterday and tomorrow, in any time zone.
const DATE_MARGIN: SignedDuration = SignedDuration::from_hours(24 + 14);
const MINUTES_IN_DAY: i64 = 24 * 60;

/// From the start of the scenario until a text was seen, on the subject's clock.
#[derive(Clone, Copy)]
pub struct Period {
    pub from: Timestamp,
    pub to: Timestamp,
}

impl Period {
    pub fn is_near_second(self, second: i64) -> bool {
        ((self.from - DATE_MARGIN).as_second()..=(self.to + DATE_MARGIN).as_second()).contains(&second)
    }

    /// `written` is a day, a month or a year, in figures or in English.
    pub fn is_near_date(self, written: &str) -> bool {
        let [first, last] =
            [self.from - DATE_MARGIN, self.to + DATE_MARGIN].map(|at| Offset::UTC.to_datetime(at).date());
        let has_day =
            |year: i64, month: i64, day: i64| date(year, month, day).is_some_and(|date| (first..=last).contains(&date));
        let years = i64::from(first.year())..=i64::from(last.year());
        let month = MONTHS.iter().zip(1..).find_map(|(name, number)| written.contains(name).then_some(number));
        match (month, &numbers(written)[..]) {
            (Some(month), &[day, .., year]) => has_day(year, month, day),
            (Some(month), &[year @ 1000..10_000]) => {
                date(year, month, 1).is_some_and(|start| start <= last && start.saturating_add(1.month()) > first)
            }
            (Some(month), &[day]) => years.into_iter().any(|year| has_day(year, month, day)),
            (None, &[year @ 1000..10_000, month, day]) => has_day(year, month, day),
            (None, &[one, other, year]) => has_day(year, one, other) || has_day(year, other, one),
            (None, &[joined @ 10_000_000..100_000_000]) => has_day(joined / 10_000, joined / 100 % 100, joined % 100),
            (None, [year]) => years.contains(year),
            _ => false,
        }
    }

    /// Whether a clock in the sandbox's own zone, UTC, showed this time of day.
    pub fn has_time_of_day(self, written: &str) -> bool {
        let [hour, minute, ..] = numbers(written)[..] else { return false };
        let hour = match written.to_lowercase() {
            written if written.contains("am") => hour % 12,
            written if written.contains("pm") => hour % 12 + 12,
            _ => hour,
        };
        let [first, last] = [self.from, self.to].map(|at| at.as_second() / 60);
        (hour * 60 + minute - first).rem_euclid(MINUTES_IN_DAY) <= last - first
    }
}

fn numbers(text: &str) -> Vec<i64> {
    text.split(|character: char| !character.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

fn date(year: i64, month: i64, day: i64) -> Option<Date> {
    Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()
}
