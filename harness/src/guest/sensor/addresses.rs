//! The resolver's own address, and those that it gives to outside names.

use std::net::{IpAddr, Ipv4Addr, SocketAddrV4};

pub const RESOLVER: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 53);
pub const FIRST_STAND_IN: Ipv4Addr = Ipv4Addr::new(127, 128, 0, 1);

pub fn is_stand_in(address: IpAddr) -> bool {
    matches!(address, IpAddr::V4(address) if address.octets()[..2] == FIRST_STAND_IN.octets()[..2])
}
