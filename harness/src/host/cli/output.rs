//! Writes to the terminal. A closed pipe is no error: the exit code must still be the verdict.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use crate::verdict::report::printable;

/// Styles are kept only for a terminal, and not under `NO_COLOR`.
pub fn print(text: &str) {
    let _ = anstream::stdout().write_all(text.as_bytes());
}

pub fn progress(line: &str) {
    let _ = writeln!(anstream::stderr(), "{line}");
}

pub fn error(error: &anyhow::Error) {
    let style = anstyle::AnsiColor::Red.on_default().bold();
    progress(&format!("{style}error{style:#}: {}", printable(&format!("{error:#}"))));
}

pub fn warnings(warnings: &[impl std::fmt::Display]) {
    let style = anstyle::AnsiColor::Yellow.on_default().bold();
    for warning in warnings {
        progress(&format!("{style}warning{style:#}: {}", printable(&warning.to_string())));
    }
}

/// A document goes to a file or to standard output, where a full disk is an error.
pub fn deliver(document: &str, file: Option<&Path>) -> Result<()> {
    match file {
        Some(file) => std::fs::write(file, document).with_context(|| format!("cannot write {}", file.display())),
        None => match std::io::stdout().write_all(document.as_bytes()).and_then(|()| std::io::stdout().flush()) {
            Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write to standard output"),
        },
    }
}
