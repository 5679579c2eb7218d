//! Counts the reads of files. A watch is on the file itself, whatever path leads to it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, WatchDescriptor};

/// A mapping gives no event, but it is of a file that is opened for reading.
const SIGNS_OF_READING: AddWatchFlags = AddWatchFlags::IN_ACCESS.union(AddWatchFlags::IN_CLOSE_NOWRITE);

/// One for a scenario, as a user may have few instances of inotify.
#[derive(Default)]
pub struct ReadCounter {
    inotify: RefCell<Option<Inotify>>,
    counts: RefCell<HashMap<WatchDescriptor, u64>>,
    has_overflowed: Cell<bool>,
}

impl ReadCounter {
    /// Nothing, if there is no such file.
    pub fn watch(&self, file: &Path) -> Result<Option<WatchDescriptor>> {
        if !file.is_file() {
            return Ok(None);
        }
        let mut slot = self.inotify.borrow_mut();
        let inotify = match slot.take() {
            Some(inotify) => inotify,
            None => Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)
                .context("cannot use inotify; fs.inotify.max_user_instances may be too low")?,
        };
        match slot.insert(inotify).add_watch(file, SIGNS_OF_READING) {
            Err(Errno::ENOENT) => Ok(None),
            watch => watch.map(Some).with_context(|| format!("cannot watch {}", file.display())),
        }
    }

    /// It grows whenever the file is read.
    pub fn count(&self, watch: WatchDescriptor) -> u64 {
        let mut counts = self.counts.borrow_mut();
        while let Some(Ok(events)) = self.inotify.borrow().as_ref().map(Inotify::read_events) {
            for event in events {
                *counts.entry(event.wd).or_default() += u64::from(event.mask.intersects(SIGNS_OF_READING));
                self.has_overflowed.update(|before| before || event.mask.contains(AddWatchFlags::IN_Q_OVERFLOW));
            }
        }
        counts.get(&watch).copied().unwrap_or_default()
    }

    /// Whether reads went uncounted.
    pub fn has_overflowed(&self) -> bool {
        self.has_overflowed.get()
    }
}
