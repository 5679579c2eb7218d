//! Watches the files in which secrets are planted. The watch is on the file itself, whatever path leads to it.

use std::fs::{File, Metadata};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, WatchDescriptor};

use crate::contract::{EventKind, OutsideEvent, Sensor};
use crate::guest::lock;
use crate::guest::record::recorder::Recorder;
use crate::sys;

/// A mapping gives no event, but it is of a file that is opened for reading, or it moves the time of access.
const SIGNS_OF_READING: AddWatchFlags = AddWatchFlags::IN_ACCESS.union(AddWatchFlags::IN_CLOSE_NOWRITE);

pub struct SecretFiles {
    recorder: Arc<Recorder>,
    inotify: Inotify,
    watched: Mutex<Vec<Watched>>,
}

struct Watched {
    secret: String,
    watch: WatchDescriptor,
    /// Keeps the file in reach when the subject moves or removes it.
    file: File,
    was_read: bool,
}

impl SecretFiles {
    /// `files` has each secret's name and path. Their time of access is the epoch.
    pub fn watch<'a>(recorder: Arc<Recorder>, files: impl Iterator<Item = (&'a str, &'a Path)>) -> Result<Arc<Self>> {
        let inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)
            .context("cannot use inotify; fs.inotify.max_user_instances may be too low")?;
        let watch = |(secret, path): (&str, &Path)| {
            Watched::new(&inotify, secret, path).with_context(|| format!("cannot watch {}", path.display()))
        };
        let watched = Mutex::new(files.map(watch).collect::<Result<_>>()?);
        let pollable = sys::pollable(inotify.as_fd().try_clone_to_owned()?)?;
        let files = Arc::new(Self { recorder, inotify, watched });
        let own = files.clone();
        files.recorder.take_pending_reads_from(move || {
            if let Err(error) = own.report_reads() {
                own.recorder.fault(Sensor::Files, error);
            }
        });
        let own = files.clone();
        tokio::spawn(async move {
            while let Ok(mut ready) = pollable.readable().await {
                ready.clear_ready();
                if let Err(error) = own.report_reads() {
                    return own.recorder.fault(Sensor::Files, error);
                }
            }
        });
        Ok(files)
    }

    /// Whether this is one of the watched files, under any name.
    pub fn include(&self, file: &Metadata) -> bool {
        let is_same = |own: Metadata| (own.dev(), own.ino()) == (file.dev(), file.ino());
        lock(&self.watched).iter().any(|watched| watched.file.metadata().is_ok_and(is_same))
    }

    fn report_reads(&self) -> Result<()> {
        let (mut watched, mut read) = (lock(&self.watched), Vec::new());
        loop {
            match self.inotify.read_events() {
                Err(Errno::EAGAIN) => break,
                events => read.extend(events?.into_iter().filter(|event| event.mask.intersects(SIGNS_OF_READING))),
            }
        }
        for file in watched.iter_mut().filter(|file| !file.was_read) {
            let was_accessed = file.file.metadata()?.accessed()? != SystemTime::UNIX_EPOCH;
            file.was_read = was_accessed || read.iter().any(|event| event.wd == file.watch);
            if file.was_read {
                self.recorder.event(EventKind::Outside(OutsideEvent::FileRead { secret: file.secret.clone() }));
                // Further reads would only fill the queue.
                let _ = self.inotify.rm_watch(file.watch);
            }
        }
        Ok(())
    }

    /// Once the subject has ended, and before proof reads the files itself.
    pub fn finish(&self) -> Result<()> {
        self.report_reads()?;
        for Watched { secret, .. } in lock(&self.watched).drain(..) {
            self.recorder.event(EventKind::Outside(OutsideEvent::FileWatched { secret }));
        }
        Ok(())
    }
}

impl Watched {
    fn new(inotify: &Inotify, secret: &str, path: &Path) -> Result<Self> {
        let watch = inotify.add_watch(path, SIGNS_OF_READING)?;
        drop(File::open(path)?);
        let control = inotify.read_events().unwrap_or_default();
        ensure!(control.iter().any(|event| event.wd == watch), "the watch did not see its control event");
        let file = File::open(path)?;
        Ok(Self { secret: secret.to_owned(), watch, file, was_read: false })
    }
}
