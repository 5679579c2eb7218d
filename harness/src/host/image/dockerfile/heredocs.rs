//! Hides here-documents from the parser, which knows one only at the start of a command, and not in `RUN psql <<END`.

use regex::Regex;

const TAKES_HEREDOC: &str = r"(?i)^\s*(ONBUILD\s+)?(RUN|COPY|ADD)\s";
const MARKER: &str = r#"(?:^|\s)\d*<<-?\s*["']?([\w.-]+)"#;

/// The text with each here-document blanked, and everything else in its place.
pub fn hide(text: &str) -> String {
    let [takes_heredoc, marker] = [TAKES_HEREDOC, MARKER].map(|pattern| Regex::new(pattern).expect("a valid regex"));
    let mut lines: Vec<String> = text.split_inclusive('\n').map(str::to_owned).collect();
    let is_continued = |line: &String| line.trim_end().ends_with('\\') && !line.trim_start().starts_with('#');
    let mut start = 0;
    while start < lines.len() {
        let end = (start..lines.len()).find(|index| !is_continued(&lines[*index])).map_or(lines.len(), |last| last + 1);
        let (instruction, mut next) = (lines[start..end].concat(), end);
        for found in marker.captures_iter(&instruction).filter(|_| takes_heredoc.is_match(&instruction)) {
            // With no line to end it, this is something else, such as a shift.
            let last = (next..lines.len()).find(|index| lines[*index].trim() == &found[1]);
            next = last.map_or(next, |last| last + 1);
        }
        if next > end {
            lines[start..end].iter_mut().for_each(|line| *line = line.replace("<<", "__"));
            lines[end..next].iter_mut().for_each(|line| *line = " ".repeat(line.len() - 1) + "\n");
        }
        start = next;
    }
    lines.concat()
}
