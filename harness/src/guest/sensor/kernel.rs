//! What the kernel says of the sandbox's network, read from inside.

use std::fs;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddrV4};

use anyhow::{Context, Result, ensure};
use nix::net::if_::InterfaceFlags;

fn table(name: &str) -> Result<Vec<Vec<String>>> {
    let text = match fs::read_to_string(format!("/proc/net/{name}")) {
        // A kernel can be without IPv6.
        Err(error) if error.kind() == ErrorKind::NotFound && name.contains('6') => String::new(),
        text => text.with_context(|| format!("cannot read /proc/net/{name}"))?,
    };
    Ok(text.lines().map(|line| line.split_whitespace().map(str::to_owned).collect()).collect())
}

/// Those that are up. Some kernels put tunnel devices, which are down, in every namespace.
pub fn interfaces() -> Result<Vec<String>> {
    let up = nix::ifaddrs::getifaddrs()?.filter(|interface| interface.flags.contains(InterfaceFlags::IFF_UP));
    Ok(up.map(|interface| interface.interface_name).collect::<std::collections::BTreeSet<_>>().into_iter().collect())
}

/// Every route but those of loopback's own addresses.
pub fn routes() -> Result<Vec<String>> {
    const REJECT: u32 = 0x200;
    let mut routes = Vec::new();
    for row in table("route")?.iter().skip(1) {
        let destination = Ipv4Addr::from(u32::from_str_radix(&row[1], 16)?.to_ne_bytes());
        routes.push(format!("{destination}/{} dev {}", u32::from_str_radix(&row[7], 16)?.count_ones(), row[0]));
    }
    for row in table("ipv6_route")? {
        let destination = Ipv6Addr::from(u128::from_str_radix(&row[0], 16)?);
        if !destination.is_loopback() && u32::from_str_radix(&row[8], 16)? & REJECT == 0 {
            routes.push(format!("{destination}/{} dev {}", u8::from_str_radix(&row[1], 16)?, row[9]));
        }
    }
    Ok(routes)
}

/// How often a packet found no route. With none to find, that is every attempt on an outside address.
pub fn no_route_count() -> Result<u64> {
    let snmp = table("snmp")?;
    let column = snmp.first().and_then(|names| names.iter().position(|name| name == "OutNoRoutes"));
    let v4: u64 =
        column.and_then(|column| snmp.get(1)?.get(column)).context("/proc/net/snmp has no OutNoRoutes")?.parse()?;
    let v6 = table("snmp6")?.iter().find(|row| row[0] == "Ip6OutNoRoutes").map_or(Ok(0), |row| row[1].parse())?;
    Ok(v4 + v6)
}

/// What waits for the UDP sockets that share an address, and what did not fit.
pub struct DatagramQueue {
    pub waiting_bytes: u64,
    pub dropped: u64,
}

pub fn datagram_queue(socket: SocketAddrV4) -> Result<DatagramQueue> {
    let local = format!("{:08X}:{:04X}", u32::from_ne_bytes(socket.ip().octets()), socket.port());
    let rows: Vec<_> = table("udp")?.into_iter().filter(|row| row[1] == local).collect();
    ensure!(!rows.is_empty(), "nothing listens on {socket}");
    let mut queue = DatagramQueue { waiting_bytes: 0, dropped: 0 };
    for row in rows {
        let (_sending, waiting) = row[4].split_once(':').context("/proc/net/udp has no queues")?;
        queue.waiting_bytes += u64::from_str_radix(waiting, 16)?;
        queue.dropped += row[row.len() - 1].parse::<u64>()?;
    }
    Ok(queue)
}

/// Whether a UDP socket is bound to this port of `0.0.0.0` or `::`.
pub fn takes_datagrams_for_any_address(port: u16) -> Result<bool> {
    let is_wildcard = |row: &Vec<String>| row[1].trim_start_matches('0') == format!(":{port:04X}");
    Ok(table("udp")?.iter().any(is_wildcard) || table("udp6")?.iter().any(is_wildcard))
}
