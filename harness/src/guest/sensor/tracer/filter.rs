//! The seccomp filter. It stops a thread at each call that could leave the sandbox, and lets all others run untouched.

use libc::*;

use crate::contract::layout::DENIED_CALLS;
use crate::sys::cpu::NATIVE_ARCH;

/// Calls of the x32 ABI have this bit in their number.
pub const X32_BIT: i64 = 0x4000_0000;
/// The rest of a socket's type is flags.
pub const SOCKET_TYPE_MASK: i32 = 0xf;
/// Internet protocols that send only where a traced call tells them to.
const FOLLOWED_PROTOCOLS: [i32; 6] = [0, IPPROTO_TCP, IPPROTO_UDP, IPPROTO_ICMP, IPPROTO_ICMPV6, IPPROTO_MPTCP];

type Code = Vec<sock_filter>;

pub fn program() -> Code {
    let call = |number: i64, then: Code| when(BPF_JEQ, number as u32, then);
    let if_flags = |flags: i32| [argument(0), when(BPF_JSET, flags as u32, trace()), allow()].concat();
    let unless_zero = |load: Code| [load, unless_any(&[0], trace())].concat();
    let always = [SYS_connect, SYS_sendmsg, SYS_sendmmsg, SYS_seccomp, SYS_io_uring_setup];
    [
        load(4),
        unless_any(&[NATIVE_ARCH as i32], trace()),
        load(0),
        when(BPF_JGE, X32_BIT as u32, trace()),
        always.iter().flat_map(|number| call(*number, trace())).collect(),
        call(SYS_sendto, [unless_zero(argument(4)), unless_zero(argument_high(4)), allow()].concat()),
        call(SYS_socket, socket_rule()),
        // Who signals a server decides whether its end is a crash.
        call(SYS_kill, [unless_zero(argument(1)), allow()].concat()),
        call(SYS_pidfd_send_signal, [unless_zero(argument(1)), allow()].concat()),
        call(SYS_clone, if_flags(CLONE_UNTRACED | CLONE_NEWNET)),
        call(SYS_unshare, if_flags(CLONE_NEWNET)),
        call(SYS_prctl, [argument(0), when(BPF_JEQ, PR_SET_SECCOMP as u32, trace()), allow()].concat()),
        call(SYS_prlimit64, [unless_zero(argument(0)), allow()].concat()),
        // Its flags are in memory, out of a filter's sight. Every C library falls back to `clone`.
        call(SYS_clone3, fail(ENOSYS)),
        DENIED_CALLS.iter().flat_map(|(_, number)| call(*number, fail(EPERM))).collect(),
        allow(),
    ]
    .concat()
}

/// Stops only at a socket that the tracer must refuse.
fn socket_rule() -> Code {
    [
        argument(0),
        when(BPF_JEQ, AF_UNIX as u32, allow()),
        when(BPF_JEQ, AF_NETLINK as u32, allow()),
        unless_any(&[AF_INET, AF_INET6], trace()),
        argument(1),
        statement(BPF_ALU | BPF_AND, SOCKET_TYPE_MASK as u32),
        unless_any(&[SOCK_STREAM, SOCK_DGRAM], trace()),
        argument(2),
        unless_any(&FOLLOWED_PROTOCOLS, trace()),
        allow(),
    ]
    .concat()
}

fn statement(code: u32, k: u32) -> Code {
    vec![sock_filter { code: code as u16, jt: 0, jf: 0, k }]
}

/// Loads the word at an offset of `struct seccomp_data`.
fn load(offset: u32) -> Code {
    statement(BPF_LD | BPF_W | BPF_ABS, offset)
}

/// An argument's low half, on a little-endian machine.
fn argument(index: u32) -> Code {
    load(16 + 8 * index)
}

fn argument_high(index: u32) -> Code {
    load(20 + 8 * index)
}

fn when(test: u32, k: u32, then: Code) -> Code {
    [vec![sock_filter { code: (BPF_JMP | test) as u16, jt: 0, jf: then.len() as u8, k }], then].concat()
}

fn unless_any(values: &[i32], then: Code) -> Code {
    values.iter().fold(then, |rest, value| {
        [vec![sock_filter { code: (BPF_JMP | BPF_JEQ) as u16, jt: rest.len() as u8, jf: 0, k: *value as u32 }], rest]
            .concat()
    })
}

fn allow() -> Code {
    statement(BPF_RET, SECCOMP_RET_ALLOW)
}

fn trace() -> Code {
    statement(BPF_RET, SECCOMP_RET_TRACE)
}

fn fail(error: i32) -> Code {
    statement(BPF_RET, SECCOMP_RET_ERRNO | error as u32)
}
