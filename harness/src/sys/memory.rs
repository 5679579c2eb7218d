//! The memory of a traced process.

use std::io::{IoSlice, IoSliceMut};

use nix::errno::Errno;
use nix::sys::ptrace;
use nix::sys::uio::{RemoteIoVec, process_vm_readv, process_vm_writev};
use nix::unistd::Pid;

pub fn read(thread: Pid, pointer: u64, length: usize) -> nix::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    let remote = [RemoteIoVec { base: pointer as usize, len: length }];
    let count = process_vm_readv(thread, &mut [IoSliceMut::new(&mut bytes)], &remote)?;
    if count == length { Ok(bytes) } else { Err(Errno::EFAULT) }
}

/// The bytes before the first zero. It reads page by page, as the next page may not be mapped.
pub fn read_text(thread: Pid, pointer: u64, max_length: usize) -> nix::Result<Vec<u8>> {
    const SMALLEST_PAGE: u64 = 4096;
    let mut text = Vec::new();
    while text.len() < max_length {
        let from = pointer.wrapping_add(text.len() as u64);
        let piece = read(thread, from, (SMALLEST_PAGE - from % SMALLEST_PAGE) as usize)?;
        match memchr::memchr(0, &piece) {
            Some(end) => return Ok([&text, &piece[..end]].concat()),
            None => text.extend(piece),
        }
    }
    Err(Errno::ENAMETOOLONG)
}

pub fn write(thread: Pid, pointer: u64, bytes: &[u8]) -> nix::Result<()> {
    let remote = [RemoteIoVec { base: pointer as usize, len: bytes.len() }];
    let count = process_vm_writev(thread, &[IoSlice::new(bytes)], &remote)?;
    if count == bytes.len() { Ok(()) } else { Err(Errno::EFAULT) }
}

/// Writes whole words, even to memory that is read-only. The thread must be stopped.
pub fn patch(thread: Pid, pointer: u64, bytes: &[u8]) -> nix::Result<()> {
    let mut words = bytes.as_chunks().0.iter().zip((pointer..).step_by(size_of::<u64>()));
    words.try_for_each(|(word, at)| ptrace::write(thread, at as ptrace::AddressType, i64::from_ne_bytes(*word)))
}

/// The bytes of a field in a structure that has been read, for `from_ne_bytes`.
pub fn field<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}
