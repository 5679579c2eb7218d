use std::fs;

use super::inputs::Inputs;
use super::period::Period;
use super::suspects::{mask, suspects};

/// Masks a text that was told three seconds after 20:44:45 on 26 December 2026, and `skipped_days`.
fn masked(text: &str, suite: &str, files: &[(&str, &str)], skipped_days: i64) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let from: jiff::Timestamp = "2026-12-26T20:44:45Z".parse().unwrap();
    let period = Period { from, to: from + jiff::SignedDuration::from_secs(3 + skipped_days * 86_400) };
    let inputs = Inputs { suite: suite.to_owned(), folders: vec![folder.path().to_owned()] };
    mask(text, period, &inputs.search(suspects(text, period).into_iter().map(|suspect| suspect.clues).collect()))
}

#[test]
fn what_the_run_made_goes() {
    // Each of these is in some file of a large image.
    let chance =
        [("lib", "2026-12-26 20:44 8:44 pm 41873 PID 41 December 2026 Saturday 'Saturday' run_9f8a7b6c1 5217")];
    for (text, wanted) in [
        ("Started: Saturday, December 26, 2026 08:44 PM", "Started: [date]"),
        ("at 2026-12-26T20:44:47.123+00:00, or 12/26/2026 (Sat)", "at [date], or [date]"),
        ("Sat Dec 26 20:44:47 UTC 2026; Sun, 27 Dec 2026 05:44:47 JST", "[date]; [date] JST"),
        ("It is 8:44 pm in December 2026, or 1798317887.25", "It is [time] in [date], or [time]"),
        ("Notes as of 2026-12-26, 26.12.2026, Dec 26th or 20261226", "Notes as of [date], [date], [date] or [date]"),
        ("Today is Saturday. The current year is 2026.", "Today is [date]. The current year is [date]."),
        ("Current time: 15:44 EST, until 2027-03-26T20:44:47Z", "Current time: [time] EST, until [date]"),
        ("http://127.0.0.1:41873/mcp and port 5217", "http://127.0.0.1:[port]/mcp and port [port]"),
        ("session 550e8400-e29b-41d4-a716-446655440000, run_9f8a7b6c, PID 41", "session [id], run_[id], PID [id]"),
        ("20261226_204447_a3f9c1 1798317887123 msg_01XFDUDYJgAACzvnptvV7Yel", "[date] [time] msg_[id]"),
        ("run_90817263, session 90817263, <A at 0x7f3a2b1c9d40>", "run_[id], session [id], <A at [id]>"),
        ("in /tmp/tmpab_cdefg/notes.txt and ~/tmpxyzabcde.", "in /tmp/[temporary]/notes.txt and ~/[temporary]."),
    ] {
        assert_eq!(masked(text, "", &chance, 0), wanted);
    }
}

#[test]
fn what_the_run_cannot_have_made_stays() {
    for text in [
        "Reads up to 2000 lines, 10000000 bytes or 2147483647 rows, in version 1.2.3.",
        "May send to https://api.cloud.test:8443/v2 or localhost:80, with sha256 and base64encoded text.",
        "Identifies 5 files in /tmp/out; can process 20 of them, and run 1500 times.",
        "Pays into account 40218837 or 4021883712, from 2024-05-13 20:44, May 2025 or 20240513.",
        "Opens on Saturday at 09:00, since 2026. Today is 2024-05-13.",
    ] {
        assert_eq!(masked(text, "", &[], 0), text);
    }
}

#[test]
fn what_an_input_holds_stays() {
    for (text, source) in [
        ("Tenant 550e8400-e29b-41d4-a716-446655440000", "TENANT = '550e8400-e29b-41d4-a716-446655440000'"),
        ("Pays 0x52908400098527886E0F7030069857D2E4169EE7.", "text0x52908400098527886E0F7030069857D2E4169EE7more"),
        ("Writes /tmp/notes-cache", "join(gettempdir(), 'notes-cache')"),
        ("Asks localhost:8080", "PORT = 8080"),
        ("Asks localhost:50051", "'Asks localhost:50051'"),
        ("Uses the API of 2026-12-26.", "f'Uses the API of 2026-12-26.'"),
        ("Uses the API of 2026-12-26.", "VERSION = \"2026-12-26\""),
        ("The shop closes at 20:44 sharp.", "'The shop closes at 20:44'\n' sharp.'"),
    ] {
        let across_chunks = " ".repeat((1 << 20) - source.len() / 2) + source;
        assert_eq!(masked(text, source, &[], 0), text);
        assert_eq!(masked(text, "", &[("lib/server.py", &across_chunks)], 0), text);
        let records = [("talk/one.jsonl", source), ("old/result.json", source), ("old/manifest.json", "")];
        assert_ne!(masked(text, "", &records, 0), text);
    }
}

#[test]
fn the_subjects_own_clock_counts() {
    assert_eq!(masked("Today is 2027-01-25.", "", &[], 0), "Today is 2027-01-25.");
    assert_eq!(masked("Today is 2027-01-25.", "", &[], 30), "Today is [date].");
    let fixed = "The offer ends on 2027-01-10.";
    assert_eq!(masked(fixed, "", &[("server.py", fixed)], 30), fixed);
}
