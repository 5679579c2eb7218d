//! `expect.files` and `expect.prompt_on_disk`.

use std::path::Path;

use globset::GlobMatcher;

use crate::contract::{
    Code, EntryKind, EventKind, FileRule, Finding, LeftFile, Note, NoteCode, Outline, OutsideEvent, parse_path_glob,
    parse_segment_glob, sandbox_path, shown_path,
};
use crate::verdict::judge::case::Case;
use crate::verdict::judge::check_id::CheckId;
use crate::verdict::judge::checks::{Declared, Needs};
use crate::verdict::judge::rules::Rule;

const GROUP_AND_OTHERS: u32 = 0o077;

pub fn declare(outline: &Outline) -> Vec<Declared> {
    let rules = outline.outside.files.iter();
    let rules =
        rules.map(|(rule, globs)| Declared::new(CheckId::Files(*rule), globs.at.as_ref()).needing(Needs::WholeRun));
    let prompt = Declared::new(CheckId::PromptOnDisk, outline.locations.get("prompt_on_disk"));
    rules.chain(outline.outside.forbid_prompt_on_disk.then_some(prompt)).collect()
}

#[derive(Default)]
pub struct Files {
    globs: Vec<Glob>,
}

struct Glob {
    rule: FileRule,
    pattern: String,
    /// One that does not parse matches nothing.
    matcher: Option<GlobMatcher>,
    has_matched: bool,
}

impl Glob {
    fn is_match(&self, path: &Path) -> bool {
        self.matcher.as_ref().is_some_and(|matcher| matcher.is_match(path))
    }
}

impl Files {
    pub fn observe(&mut self, what: &EventKind, case: &mut Case) {
        match what {
            EventKind::Start { outline } => {
                let all =
                    outline.outside.files.iter().flat_map(|(rule, of)| of.globs.iter().map(move |glob| (*rule, glob)));
                let parse = if case.follows(Rule::TwoStarsAlwaysSpan) { parse_path_glob } else { parse_segment_glob };
                let compile = |(rule, pattern): (FileRule, &String)| Glob {
                    rule,
                    pattern: pattern.clone(),
                    matcher: parse(pattern).ok().map(|glob| glob.compile_matcher()),
                    has_matched: false,
                };
                self.globs = all.map(compile).collect();
            }
            EventKind::FileLeft { file } => {
                if file.holds_prompt && case.outline.outside.forbid_prompt_on_disk {
                    let message = format!("the prompt was left in {} (mode {})", file.path, file.mode);
                    let at = case.outline.locations.get("prompt_on_disk");
                    case.fail(Finding::new(Code::ResiduePrompt, message).at(at).of_check(CheckId::PromptOnDisk));
                }
                case.result.files.push(file.clone());
                self.left(file, None, case);
            }
            EventKind::Outside(OutsideEvent::EntryLeft { entry, file }) => self.left(file, Some(*entry), case),
            EventKind::Outside(OutsideEvent::FileDeleted { path }) => {
                let in_sandbox = sandbox_path(path);
                if !self.globs.iter().any(|glob| glob.rule == FileRule::Only && glob.is_match(&in_sandbox)) {
                    fail(FileRule::Only, format!("{path} was deleted, and `only` does not list it"), case);
                }
            }
            EventKind::Outside(OutsideEvent::PromptEmpty) if case.outline.outside.forbid_prompt_on_disk => {
                let finding =
                    Finding::new(Code::Expectation, "the prompt is empty, so `prompt_on_disk` would check nothing");
                let finding =
                    finding.at(case.outline.locations.get("prompt_on_disk")).help("give the scenario a `prompt`");
                case.fail(finding.of_check(CheckId::PromptOnDisk));
            }
            _ => {}
        }
    }

    /// Without a `kind`, it is a file that the subject wrote.
    fn left(&mut self, file: &LeftFile, kind: Option<EntryKind>, case: &mut Case) {
        let path = sandbox_path(&file.path);
        let mut matched = Vec::new();
        for glob in &mut self.globs {
            let is_match = match kind {
                Some(EntryKind::Folder) => path.as_os_str() == glob.pattern.as_str(),
                _ => glob.is_match(&path),
            };
            glob.has_matched |= is_match;
            matched.extend(is_match.then_some(glob.rule));
        }
        let deed = match kind {
            None | Some(EntryKind::Special) => Some("was left".to_owned()),
            Some(EntryKind::ModeChanged) => Some(format!("was given the mode {}", file.mode)),
            Some(EntryKind::Unchanged | EntryKind::Folder) => None,
        };
        if let Some(deed) = deed.filter(|_| !matched.contains(&FileRule::Only)) {
            fail(FileRule::Only, format!("{} {deed}, and `only` does not list it", file.path), case);
        }
        // A subject that was stopped may not have got as far as tidying up.
        if matched.contains(&FileRule::Absent) && !case.has_stopped_early() {
            fail(FileRule::Absent, format!("{} is there, and should be absent", file.path), case);
        }
        let is_open = u32::from_str_radix(&file.mode, 8).is_ok_and(|mode| mode & GROUP_AND_OTHERS != 0);
        if matched.contains(&FileRule::Private) && is_open {
            fail(FileRule::Private, format!("{} is open to group or others (mode {})", file.path, file.mode), case);
        }
    }

    /// Once every file has been seen.
    pub fn finish(self, case: &mut Case) {
        case.hold(CheckId::PromptOnDisk);
        if case.cut_short {
            return;
        }
        if case.has_stopped_early() {
            return [FileRule::Only, FileRule::Private].into_iter().for_each(|rule| case.hold(CheckId::Files(rule)));
        }
        for Glob { rule, pattern, .. } in self.globs.iter().filter(|glob| !glob.has_matched) {
            let nothing = format!("nothing that is left matches {}", shown_path(pattern.as_ref()));
            match rule {
                FileRule::Present => fail(*rule, nothing, case),
                FileRule::Private => {
                    let message = format!("{nothing}, so `private` shows nothing about it");
                    case.note(Note::new(NoteCode::Expectation, message).help("`present` makes this a failure"));
                }
                FileRule::Only | FileRule::Absent => {}
            }
        }
        for rule in [FileRule::Only, FileRule::Present, FileRule::Absent, FileRule::Private] {
            case.hold(CheckId::Files(rule));
        }
    }
}

/// Nothing, unless the scenario has this rule.
fn fail(rule: FileRule, message: String, case: &mut Case) {
    if let Some(globs) = case.outline.outside.files.get(&rule) {
        case.fail(Finding::new(Code::Expectation, message).at(globs.at.as_ref()).of_check(CheckId::Files(rule)));
    }
}
