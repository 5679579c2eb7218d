//! Hashes the files beside a suite, without reading a large one again at every run.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use crate::host::cache;
use crate::host::engine::Item;
use crate::plumbing::digest;

/// A smaller file is hashed about as fast as it is looked up.
const MIN_REMEMBERED_BYTES: u64 = 1 << 20;
const MAX_HASHED_BYTES: u64 = 1 << 30;
/// File times are coarse: a file that has just been written can change again without its time changing.
const SETTLING_TIME: Duration = Duration::from_millis(50);

/// Its SHA-256 or, past the limit, its size in words.
pub fn of_file(item: &Item) -> io::Result<String> {
    let metadata = &item.metadata;
    match metadata.len() {
        0..MIN_REMEMBERED_BYTES => return digest::of_file(&item.path),
        size if size > MAX_HASHED_BYTES => return Ok(format!("{size} bytes, not hashed")),
        _ => {}
    }
    // No program can set `ctime` back, so it tells of every write.
    let state = format!("{} {} {} ", metadata.len(), metadata.ctime(), metadata.ctime_nsec());
    let note = cache::folder("hashes").map(|folder| folder.join(format!("{}-{}", metadata.dev(), metadata.ino())));
    let remembered = note.as_ref().ok().and_then(|note| fs::read_to_string(note).ok()).unwrap_or_default();
    if let Some(hash) = remembered.strip_prefix(&state).and_then(|rest| rest.strip_suffix('\n')) {
        return Ok(hash.to_owned());
    }
    let changed = SystemTime::UNIX_EPOCH + Duration::new(metadata.ctime() as u64, metadata.ctime_nsec() as u32);
    let has_settled = changed.elapsed().is_ok_and(|age| age > SETTLING_TIME);
    let hash = digest::of_file(&item.path)?;
    if has_settled && let Err(error) = note.and_then(|note| fs::write(note, format!("{state}{hash}\n"))) {
        log::debug!("cannot remember the hash of {}: {error}", item.name.display());
    }
    Ok(hash)
}
