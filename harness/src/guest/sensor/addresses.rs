//! The resolver's own address, and those that it gives to outside names.

use std::net::{IpAddr, Ipv4Addr, SocketAddrV4};
use std::os::fd::AsRawFd;
use std::sync::{LazyLock, Mutex};

use anyhow::{Context, Result};
use caps::{CapSet, Capability};
use indexmap::IndexSet;
use nix::errno::Errno;
use nix::sys::socket::{AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType, recv, send, socket};

use crate::contract::STAND_INS;
use crate::guest::lock;
use crate::guest::sensor::kernel;

pub const RESOLVER: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 53);

pub fn is_stand_in(address: IpAddr) -> bool {
    matches!(address, IpAddr::V4(address) if STAND_INS.contains(&address))
}

/// Which address stands for which name, in the one scenario that a guest runs.
static ASSIGNED: LazyLock<Mutex<IndexSet<String>>> = LazyLock::new(Mutex::default);
const FIRST_STAND_IN: u32 = STAND_INS.addr().to_bits() + 1;

pub fn stand_in_for(host: &str) -> Ipv4Addr {
    let (position, _) = lock(&ASSIGNED).insert_full(host.to_owned());
    Ipv4Addr::from_bits(FIRST_STAND_IN + position as u32)
}

pub fn host_at(stand_in: Ipv4Addr) -> Option<String> {
    lock(&ASSIGNED).get_index(stand_in.to_bits().checked_sub(FIRST_STAND_IN)? as usize).cloned()
}

/// Makes the stand-ins loopback's own, as `ip route add local RANGE dev lo src 127.0.0.1` would. No interface shows them.
pub fn claim_stand_ins() -> Result<()> {
    // A network that is not the sandbox's own is not proof's to change. The scenario will refuse to start in it.
    if kernel::interfaces()? != ["lo"] {
        return Ok(());
    }
    add_local_route().with_context(|| format!("cannot give {STAND_INS} to loopback, which needs CAP_NET_ADMIN"))
}

/// Capabilities belong to a thread, so this comes before any other is started.
pub fn give_up_changing_the_network() -> Result<()> {
    for set in [CapSet::Inheritable, CapSet::Effective, CapSet::Permitted] {
        caps::drop(None, set, Capability::CAP_NET_ADMIN).context("cannot drop CAP_NET_ADMIN")?;
    }
    Ok(())
}

fn add_local_route() -> nix::Result<()> {
    const HEADER_BYTES: usize = size_of::<libc::nlmsghdr>();
    let attribute = |kind: u16, value: [u8; 4]| [&8_u16.to_ne_bytes()[..], &kind.to_ne_bytes(), &value].concat();
    // struct rtmsg: family, the two prefix lengths, type of service, table, protocol, scope, type, and flags.
    let family_and_lengths = [libc::AF_INET as u8, STAND_INS.prefix_len(), 0, 0];
    let kind = [libc::RT_TABLE_LOCAL, libc::RTPROT_STATIC, libc::RT_SCOPE_HOST, libc::RTN_LOCAL];
    let route = [
        [family_and_lengths, kind, [0; 4]].concat(),
        attribute(libc::RTA_DST, STAND_INS.network().octets()),
        attribute(libc::RTA_PREFSRC, Ipv4Addr::LOCALHOST.octets()),
        attribute(libc::RTA_OIF, nix::net::if_::if_nametoindex("lo")?.to_ne_bytes()),
    ]
    .concat();
    let length = (HEADER_BYTES + route.len()) as u32;
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_ACK | libc::NLM_F_CREATE) as u16;
    let request = [&length.to_ne_bytes()[..], &libc::RTM_NEWROUTE.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8], &route];

    let kernel = socket(AddressFamily::Netlink, SockType::Raw, SockFlag::SOCK_CLOEXEC, SockProtocol::NetlinkRoute)?;
    send(kernel.as_raw_fd(), &request.concat(), MsgFlags::empty())?;
    let mut answer = [0; HEADER_BYTES + 4];
    recv(kernel.as_raw_fd(), &mut answer, MsgFlags::empty())?;
    let [.., first, second, third, fourth] = answer;
    match i32::from_ne_bytes([first, second, third, fourth]) {
        0 => Ok(()),
        negated => Err(Errno::from_raw(-negated)),
    }
}
