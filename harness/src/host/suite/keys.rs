//! The keys that `press` can name, as the bytes that an xterm sends for them.

use super::located::Located;
use super::source::Mistake;

const NAMED: [(&str, &str); 16] = [
    ("Enter", "\r"),
    ("Tab", "\t"),
    ("Shift-Tab", "\x1b[Z"),
    ("Esc", "\x1b"),
    ("Escape", "\x1b"),
    ("Space", " "),
    ("Backspace", "\x7f"),
    ("Delete", "\x1b[3~"),
    ("Up", "\x1b[A"),
    ("Down", "\x1b[B"),
    ("Right", "\x1b[C"),
    ("Left", "\x1b[D"),
    ("Home", "\x1b[H"),
    ("End", "\x1b[F"),
    ("PageUp", "\x1b[5~"),
    ("PageDown", "\x1b[6~"),
];

pub fn bytes_of(key: &Located<String>) -> Result<String, Mistake> {
    if let Some((_, bytes)) = NAMED.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)) {
        return Ok((*bytes).to_owned());
    }
    match key.to_ascii_lowercase().as_bytes() {
        [b'c', b't', b'r', b'l', b'-' | b'+', letter @ b'a'..=b'z'] => Ok(char::from(letter & 0x1f).into()),
        _ if key.chars().count() == 1 => Ok(key.get()),
        _ => {
            let known = NAMED.iter().map(|(name, _)| *name).chain(["Ctrl-C"]);
            Err(key.mistake(format!("no key is named `{}`", **key)).suggest(key, known))
        }
    }
}
