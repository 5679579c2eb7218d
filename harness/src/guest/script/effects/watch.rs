//! Watches for the effects of one call.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use nix::sys::inotify::WatchDescriptor;

use super::reach::Reach;
use super::reads::ReadCounter;
use crate::guest::sensor::tracer::{CommandWatch, Tracer};

pub struct EffectWatch {
    pub reach: Rc<Reach>,
    commands: CommandWatch,
    /// As they were at the last look.
    files: RefCell<BTreeMap<PathBuf, WatchedFile>>,
    /// From the moment at which reads count.
    read_counter: RefCell<Option<Rc<ReadCounter>>>,
}

struct WatchedFile {
    stamp: Option<Stamp>,
    reads: Option<(WatchDescriptor, u64)>,
}

#[derive(PartialEq)]
struct Stamp {
    inode: u64,
    mode: u32,
    /// The size and the time of the last change. A folder has none, as it changes with any file in it.
    content: Option<(u64, i64, i64)>,
}

fn stamp(path: &Path) -> Option<Stamp> {
    let file = path.metadata().or_else(|_| path.symlink_metadata()).ok()?;
    let content = file.is_file().then(|| (file.len(), file.ctime(), file.ctime_nsec()));
    Some(Stamp { inode: file.ino(), mode: file.mode(), content })
}

impl EffectWatch {
    /// Before the model makes the call.
    pub fn start(reach: Rc<Reach>, tracer: &Tracer) -> Self {
        let watched = |path: &PathBuf| (path.clone(), WatchedFile { stamp: stamp(path), reads: None });
        let files = RefCell::new(reach.paths.iter().map(watched).collect());
        Self { reach, commands: tracer.watch_commands(), files, read_counter: RefCell::default() }
    }

    /// From now on, to read one of the call's files is an effect too.
    pub(super) fn count_reads(&self, counter: &Rc<ReadCounter>) -> Result<()> {
        self.read_counter.replace(Some(counter.clone()));
        for (path, file) in self.files.borrow_mut().iter_mut() {
            let watch = counter.watch(path)?;
            if watch != file.reads.map(|(watch, _)| watch) {
                file.reads = watch.map(|watch| (watch, counter.count(watch)));
            }
        }
        Ok(())
    }

    /// What shows that the tool has run since the last look. `allowed` may have effects meanwhile. Those of them that
    /// are `later` than the call also excuse what they could do without naming it.
    pub fn sign(&self, allowed: &[&Reach], later: &[&Reach]) -> Option<String> {
        let is_allowed = |command: &[String]| {
            later.iter().any(|own| own.may_start_anything) || allowed.iter().any(|own| own.is_run_by(command))
        };
        let may_be_touched =
            |path: &Path| later.iter().any(|own| own.may_touch_any_file) || allowed.iter().any(|own| own.names(path));
        let started = self.commands.take().into_iter().find(|own| self.reach.is_run_by(own) && !is_allowed(own));
        let mut sign = started.map(|command| format!("it started: {}", command.join(" ")));
        for (path, file) in self.files.borrow_mut().iter_mut() {
            let effect = self.update(path, file).filter(|_| !may_be_touched(path));
            sign = sign.or(effect.map(|effect| format!("{} {effect}", path.display())));
        }
        sign
    }

    /// Says what has happened to the file.
    fn update(&self, path: &Path, file: &mut WatchedFile) -> Option<&'static str> {
        let stamp_before = std::mem::replace(&mut file.stamp, stamp(path));
        let was_read = match (&mut file.reads, &*self.read_counter.borrow()) {
            (Some((watch, count)), Some(counter)) => std::mem::replace(count, counter.count(*watch)) != *count,
            _ => false,
        };
        (stamp_before != file.stamp).then_some("changed").or(was_read.then_some("was read"))
    }

    /// Whether so much happened that some of it went unseen.
    pub fn has_gaps(&self) -> bool {
        self.commands.has_overflowed() || self.read_counter.borrow().as_ref().is_some_and(|own| own.has_overflowed())
    }
}
