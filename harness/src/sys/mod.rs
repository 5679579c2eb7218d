//! The only unsafe code: system calls that nix does not wrap, or not safely.

#![allow(unsafe_code)]

pub mod cpu;
pub mod memory;
pub mod mount;
pub mod process;
pub mod status;
pub mod time;
pub mod trace;

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use nix::errno::Errno;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use tokio::io::unix::AsyncFd;

/// Takes the descriptor that a system call has just returned.
fn new_descriptor(returned: libc::c_long) -> nix::Result<OwnedFd> {
    let descriptor = Errno::result(returned)? as i32;
    // SAFETY: the kernel has just made this descriptor, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(descriptor) })
}

pub fn bring_loopback_up() -> nix::Result<()> {
    let socket = socket(AddressFamily::Inet, SockType::Datagram, SockFlag::SOCK_CLOEXEC, None)?;
    let mut ifr_name = [0; libc::IFNAMSIZ];
    ifr_name[..2].copy_from_slice(&[b'l' as libc::c_char, b'o' as libc::c_char]);
    let request = libc::ifreq { ifr_name, ifr_ifru: libc::__c_anonymous_ifr_ifru { ifru_flags: libc::IFF_UP as i16 } };
    // SAFETY: SIOCSIFFLAGS reads one `ifreq`, which outlives the call.
    Errno::result(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS, &request) }).map(drop)
}

pub fn pollable(descriptor: OwnedFd) -> std::io::Result<AsyncFd<File>> {
    // SAFETY: the file owns the descriptor, so it stays open and the same for as long as it is registered.
    Ok(unsafe { AsyncFd::register(File::from(descriptor)) }?)
}

/// The loader and the shared libraries of this process, under the names by which they were found.
pub fn loaded_libraries() -> Vec<PathBuf> {
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, paths: *mut libc::c_void) -> libc::c_int {
        // SAFETY: the loader passes a valid record with a C string for a name, and the pointer that it was given.
        let (name, paths) = unsafe { (CStr::from_ptr((*info).dlpi_name), &mut *paths.cast::<Vec<PathBuf>>()) };
        paths.push(OsStr::from_bytes(name.to_bytes()).into());
        0
    }

    let mut paths: Vec<PathBuf> = Vec::new();
    // SAFETY: `add` is called only during this call, while `paths` is alive and not otherwise in use.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut paths).cast()) };
    // The program itself has no name here, and the kernel's vDSO no file.
    paths.retain(|path| path.is_absolute());
    paths
}
