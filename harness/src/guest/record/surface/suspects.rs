//! Finds the values in a text that this run may have made, and says what would show each one to be fixed.
//!
//! A value is a suspect only if the sandbox could have produced it: a date must be near the subject's clock, for one.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::inputs::Clue;
use super::period::Period;
use super::shapes::{CLOCK, DAY, MONTH, UUID, ascii_regex, is_limit};

/// The ports that the kernel chooses from in a new network namespace.
const EPHEMERAL_PORTS: Range<u32> = 32_768..61_000;
/// How much of the text beside a value tells this use of it from a chance one.
const CONTEXT_CHARS: Range<usize> = 8..16;
/// A value that is shorter turns up in a suite by chance.
const MIN_TELLING_CHARS: usize = 4;
/// How far before a value its label may begin.
const LABEL_CHARS: usize = 40;

/// A value that is masked unless one of its clues is found in the run's inputs.
pub struct Suspect {
    range: Range<usize>,
    stand_in: &'static str,
    pub clues: Vec<Clue>,
}

/// When a value is masked.
enum Masked {
    /// The run cannot have made it.
    Never,
    /// It is almost surely the run's own, so only the suite's YAML can clear it.
    UnlessInSuite,
    /// It is distinctive, so it is fixed if any input has it.
    UnlessAnywhere,
    /// It is short or common, so an input must have it beside the same words.
    UnlessInContext,
    /// The same, or an input has it as the value of a setting.
    UnlessInContextOrSetting,
}

/// One match of a rule's pattern.
struct Found<'a> {
    value: &'a str,
    before: &'a str,
    groups: &'a Captures<'a>,
    period: Period,
}

struct Rule {
    /// Its group `value`, or else all of it, is what would be masked.
    pattern: Regex,
    stand_in: &'static str,
    masked: fn(&Found) -> Masked,
}

/// An earlier rule keeps later ones from what it has matched.
static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let in_figures = r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[/.]\d\d?[/.]\d{4}";
    let ordinal = r"\d\d?(st|nd|rd|th)?";
    let with_year = format!(r"({MONTH} +{ordinal},?( {CLOCK}( UTC)?)?|{ordinal} {MONTH},?|{MONTH}) \d{{4}}");
    let date = format!(r"(?<date>{in_figures}|{with_year}|{MONTH} +{ordinal}\b|{ordinal} {MONTH}\b)");
    let time = format!(r"(?<time>([T ]|,? at |, | - ){CLOCK}|[T_]\d\d[-_]\d\d[-_]\d\d)");
    let host = r"localhost:|127(\.\d+){3}:|0\.0\.0\.0:|\[::1?\]:|\b(?i:port)[ :=]+";
    let id_label = r#"(\b|_)(?i:id|session|request|run|job|trace|instance|nonce|token|seed)["']?[ :=#]+["']?"#;
    let rule = |pattern: &str, stand_in, masked| Rule { pattern: ascii_regex(pattern), stand_in, masked };
    vec![
        rule(UUID, "[id]", (|_| Masked::UnlessAnywhere) as fn(&Found) -> Masked),
        rule(r"/tmp/(?<value>[\w.-]{5,60}\w)", "[temporary]", |_| Masked::UnlessAnywhere),
        rule(r"\btmp[._-]?\w{6,12}\b", "[temporary]", |_| Masked::UnlessAnywhere),
        rule(&format!(r"({host})(?<value>\d{{2,5}})\b"), "[port]", of_port),
        rule(&format!(r"\b({DAY},? )?{date}{time}?(,? \(?{DAY}\b\)?)?"), "[date]", of_date),
        rule(r"(\b|_)(?<value>(?<date>20\d{6})((?<time>[T_-]?\d{6})(Z|_[[:xdigit:]]+)?)?)\b", "[date]", of_date),
        rule(&format!(r"\b{CLOCK}"), "[time]", of_time_of_day),
        rule(r"\b(?<seconds>\d{10})(\d{3}){0,3}(\.\d+)?\b", "[time]", of_unix_time),
        rule(&format!(r"\b(20\d\d|{DAY})\b"), "[date]", of_year_or_weekday),
        rule(r#"\b(?i:p?pid|process[ _]?id)["']?( is)?[ :=#]+(?<value>\d{1,7})\b"#, "[id]", |_| Masked::UnlessInSuite),
        rule(r"(?m)\b(?i:process)[ :=#]+(?<value>\d{1,7})([.,;)\]]|$)", "[id]", |_| Masked::UnlessInContext),
        rule(&format!(r"{id_label}(?<value>[\w-]*\d[\w-]*)"), "[id]", of_labelled_id),
        rule("[[:alnum:]]{8,}", "[id]", of_word),
    ]
});
static SAYS_NOW: LazyLock<Regex> = LazyLock::new(|| {
    let labels = r"today|now|started|(current|this|local) (date|day|time|month|year)|(date|time):";
    ascii_regex(&format!(r"(?i)\b({labels})('s date| and time| & time| is| at| on|[ :=(*]|, )*$"))
});

impl Found<'_> {
    fn is_called_now(&self) -> bool {
        SAYS_NOW
            .is_match(&self.before[self.before.floor_char_boundary(self.before.len().saturating_sub(LABEL_CHARS))..])
    }
}

fn of_port(found: &Found) -> Masked {
    match found.value.parse() {
        Ok(port) if EPHEMERAL_PORTS.contains(&port) => Masked::UnlessInContext,
        Ok(1024..) => Masked::UnlessInContextOrSetting,
        _ => Masked::Never,
    }
}

fn of_date(found: &Found) -> Masked {
    // A time that a person chose is nearly always on the minute.
    let digits: String = found.groups.name("time").map_or("", |time| time.as_str()).matches(char::is_numeric).collect();
    let has_seconds = digits.get(4..6).is_some_and(|seconds| seconds != "00");
    match found.period.is_near_date(&found.groups["date"]) {
        true if has_seconds || found.is_called_now() => Masked::UnlessInSuite,
        true => Masked::UnlessInContextOrSetting,
        // Such as the time at which something that was made just now expires.
        false if digits.len() >= 6 && (has_seconds || !digits.starts_with("000000")) => Masked::UnlessAnywhere,
        false => Masked::Never,
    }
}

fn of_time_of_day(found: &Found) -> Masked {
    match (found.period.has_time_of_day(found.value), found.is_called_now()) {
        (true, true) => Masked::UnlessInSuite,
        (false, false) => Masked::Never,
        _ => Masked::UnlessInContext,
    }
}

fn of_unix_time(found: &Found) -> Masked {
    match found.groups["seconds"].parse() {
        Ok(second) if found.period.is_near_second(second) => Masked::UnlessInSuite,
        _ => of_long_number(found),
    }
}

fn of_year_or_weekday(found: &Found) -> Masked {
    match found.value.parse::<u16>() {
        _ if !found.is_called_now() => Masked::Never,
        Ok(_) if !found.period.is_near_date(found.value) => Masked::Never,
        _ => Masked::UnlessInSuite,
    }
}

fn of_labelled_id(found: &Found) -> Masked {
    let label = found.before.trim_end_matches(|character: char| !character.is_alphanumeric());
    let is_called_id = label.get(label.len().saturating_sub(2)..).is_some_and(|end| end.eq_ignore_ascii_case("id"));
    match found.value.len() {
        _ if found.value.parse().is_ok_and(is_limit) => Masked::Never,
        6.. => Masked::UnlessAnywhere,
        _ if is_called_id => Masked::UnlessInContext,
        _ => Masked::Never,
    }
}

/// A number that stands by itself is an amount or an account. One that is part of a name may be a random suffix.
fn of_long_number(found: &Found) -> Masked {
    let is_suffix = found.before.ends_with(['_', '-', '/']);
    if is_suffix && !found.value.parse().is_ok_and(is_limit) { Masked::UnlessAnywhere } else { Masked::Never }
}

fn of_word(found: &Found) -> Masked {
    let word = found.value.as_bytes();
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let changes = word.windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count();
    let runs_of_digits = word.split(u8::is_ascii_alphabetic).filter(|run| !run.is_empty()).count();
    let is_hexadecimal = word.strip_prefix(b"0x").unwrap_or(word).iter().all(u8::is_ascii_hexdigit);
    let is_jumbled = word.len() >= 16 && (runs_of_digits >= 2 || changes * 5 >= word.len() * 2);
    match word.len() {
        _ if word.iter().all(u8::is_ascii_digit) => of_long_number(found),
        ..=128 if is_hexadecimal || is_jumbled => Masked::UnlessAnywhere,
        _ => Masked::Never,
    }
}

/// In the order of the text.
pub fn suspects(text: &str, period: Period) -> Vec<Suspect> {
    // Most texts have no figure in them, and then the patterns need not even be compiled.
    if !text.contains(|character: char| character.is_ascii_digit()) && !may_vary_without_figures(text) {
        return Vec::new();
    }
    let mut taken = vec![false; text.len()];
    let mut suspects = BTreeMap::new();
    for rule in RULES.iter() {
        for groups in rule.pattern.captures_iter(text) {
            let range = groups.name("value").unwrap_or(groups.get_match()).range();
            if taken[range.clone()].contains(&true) {
                continue;
            }
            let found = Found { value: &text[range.clone()], before: &text[..range.start], groups: &groups, period };
            let masked = (rule.masked)(&found);
            // The time beside a fixed date is fixed too. Any other value may still be a later rule's.
            if !matches!(masked, Masked::Never) || groups.name("time").is_some() {
                taken[range.clone()].fill(true);
            }
            if let Some(clues) = clues(masked, text, &range, rule.stand_in == "[date]") {
                suspects.insert(range.start, Suspect { range, stand_in: rule.stand_in, clues });
            }
        }
    }
    suspects.into_values().collect()
}

fn may_vary_without_figures(text: &str) -> bool {
    let mut words = text.split(|character: char| !character.is_ascii_alphabetic());
    let is_hexadecimal = |word: &str| word.len() >= 8 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    words.any(|word| word.starts_with("tmp") || word.ends_with("day") || word.len() >= 16 || is_hexadecimal(word))
}

fn clues(masked: Masked, text: &str, range: &Range<usize>, is_date: bool) -> Option<Vec<Clue>> {
    let value = &text[range.clone()];
    // Source code breaks a text at these, or spells them in another way.
    let is_plain = |character: &char| !"\n\"'\\".contains(*character);
    let before: Vec<char> = text[..range.start].chars().rev().take_while(is_plain).take(CONTEXT_CHARS.end).collect();
    let before: String = before.into_iter().rev().collect();
    let after: String = text[range.end..].chars().take_while(is_plain).take(CONTEXT_CHARS.end).collect();
    let mut in_context = vec![format!("{before}{value}{after}")];
    in_context.extend((before.len() >= CONTEXT_CHARS.start).then(|| format!("{before}{value}")));
    in_context.extend((after.len() >= CONTEXT_CHARS.start).then(|| format!("{value}{after}")));

    let is_telling = value.len() >= MIN_TELLING_CHARS && (is_date || !value.contains(':'));
    let mut clues: Vec<Clue> = is_telling.then(|| Clue::InSuite(value.to_owned())).into_iter().collect();
    match masked {
        Masked::Never => return None,
        Masked::UnlessInSuite => clues.extend(in_context.into_iter().map(Clue::InSuite)),
        Masked::UnlessAnywhere => clues.push(Clue::Anywhere(value.to_owned())),
        Masked::UnlessInContext => clues.extend(in_context.into_iter().map(Clue::Anywhere)),
        Masked::UnlessInContextOrSetting => {
            let quoted = ["\"", "'"].map(|quote| format!("{quote}{value}{quote}"));
            // A date after a colon is as likely to be a heading in a list of changes.
            let assigned = ["=", "= ", ":", ": "].iter().filter(|_| !is_date).map(|sign| format!("{sign}{value}"));
            clues.extend(in_context.into_iter().chain(quoted).chain(assigned).map(Clue::Anywhere));
        }
    }
    Some(clues)
}

/// Puts a word in place of each suspect that no clue in `found` clears.
pub fn mask(text: &str, period: Period, found: &HashSet<Clue>) -> String {
    let (mut masked, mut done) = (String::new(), 0);
    for suspect in suspects(text, period) {
        if !suspect.clues.iter().any(|clue| found.contains(clue)) {
            masked.extend([&text[done..suspect.range.start], suspect.stand_in]);
            done = suspect.range.end;
        }
    }
    masked + &text[done..]
}
