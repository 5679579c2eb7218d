//! What dates, times and ids look like. Format 2's masking is built from these too, so add to them elsewhere.

use regex::Regex;

pub const DAY: &str = "(Mon|Tues?|Wed(nes)?|Thu(rs)?|Fri|Sat(ur)?|Sun)(day)?";
pub const MONTH: &str =
    "(Jan(uary)?|Feb(ruary)?|Mar(ch)?|Apr(il)?|May|June?|July?|Aug(ust)?|(Sept?(em)?|Octo?|Nov(em)?|Dec(em)?)(ber)?)";
pub const CLOCK: &str = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[AaPp][Mm]\b)?(Z|[+-]\d\d:?\d\d)?";
pub const UUID: &str = r"[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}";

pub fn ascii_regex(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("a valid regex")
}

/// A round number or a power of two is a limit, and a change to it is news.
pub fn is_limit(number: u64) -> bool {
    number.is_multiple_of(1000) || number.trailing_zeros() >= 16 || number.trailing_ones() >= 16
}
