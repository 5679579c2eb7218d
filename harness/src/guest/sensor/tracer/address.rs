//! Reads the destinations of a call out of a stopped thread's memory.

use std::ffi::OsStr;
use std::mem::offset_of;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use nix::unistd::Pid;

use crate::sys::memory::{field, read};

/// The kernel looks at no more messages than this in one `sendmmsg`.
const MAX_MESSAGES: usize = 1024;

#[derive(Debug, PartialEq)]
pub enum Address {
    Internet(SocketAddr),
    Path(PathBuf),
    Abstract(String),
    Netlink,
    /// None at all, or one that the kernel will reject.
    Nothing,
}

pub fn at(thread: Pid, pointer: u64, length: u64, is_send: bool) -> nix::Result<Address> {
    let length = (length as u32 as usize).min(size_of::<libc::sockaddr_storage>());
    if pointer == 0 || length == 0 {
        return Ok(Address::Nothing);
    }
    Ok(parse(&read(thread, pointer, length)?, is_send).unwrap_or(Address::Nothing))
}

/// The addresses of `count` message headers, `stride` bytes apart.
pub fn of_messages(thread: Pid, pointer: u64, count: u64, stride: usize) -> nix::Result<Vec<Address>> {
    let headers = read(thread, pointer, (count as u32 as usize).min(MAX_MESSAGES) * stride)?;
    let address = |header: &[u8]| {
        let name = field(header, offset_of!(libc::msghdr, msg_name)).map_or(0, u64::from_ne_bytes);
        let length = field(header, offset_of!(libc::msghdr, msg_namelen)).map_or(0, u32::from_ne_bytes);
        at(thread, name, length.into(), true)
    };
    headers.chunks(stride).map(address).collect()
}

fn parse(bytes: &[u8], is_send: bool) -> Option<Address> {
    let internet =
        |ip: IpAddr| Some(Address::Internet(SocketAddr::new(ip.to_canonical(), u16::from_be_bytes(field(bytes, 2)?))));
    match i32::from(u16::from_ne_bytes(field(bytes, 0)?)) {
        libc::AF_INET => internet(field::<4>(bytes, 4)?.into()),
        // In `connect` this only dissolves an association, but an IPv4 socket really sends to it.
        libc::AF_UNSPEC if is_send => internet(field::<4>(bytes, 4)?.into()),
        libc::AF_INET6 => internet(field::<16>(bytes, 8)?.into()),
        libc::AF_NETLINK => Some(Address::Netlink),
        libc::AF_UNIX => Some(match &bytes[2..] {
            [0, name @ ..] => Address::Abstract(String::from_utf8_lossy(name).trim_end_matches('\0').to_owned()),
            path => Address::Path(OsStr::from_bytes(path.split(|byte| *byte == 0).next()?).into()),
        }),
        _ => None,
    }
}
