//! The seccomp filter. It stops a thread at each call that could leave the sandbox, and lets all others run untouched.
//! With virtual time it also stops at those that involve the time, and for `expect.writes` at those that change files.

use libc::*;

use super::writes::{CHANGING_FLAGS, Effect, WRITING_CALLS};
use crate::contract::layout::DENIED_CALLS;
use crate::guest::clock::descriptor_timeouts::{TERMINAL_SETTERS, TIMEOUT_OPTIONS};
use crate::guest::clock::waits::{FUTEX_WAITS, TIMED_CALLS, Timeout};
use crate::sys::cpu::{NATIVE_ARCH, OLDER, WALL_CLOCKS};

/// Calls of the x32 ABI have this bit in their number.
pub const X32_BIT: i64 = 0x4000_0000;
/// The rest of a socket's type is flags.
pub const SOCKET_TYPE_MASK: i32 = 0xf;
/// Internet protocols that send only where a traced call tells them to.
const FOLLOWED_PROTOCOLS: [i32; 6] = [0, IPPROTO_TCP, IPPROTO_UDP, IPPROTO_ICMP, IPPROTO_ICMPV6, IPPROTO_MPTCP];

/// Calls that always involve the time.
const TIME_CALLS: [i64; 13] = [
    SYS_gettimeofday,
    OLDER.time,
    SYS_times,
    SYS_sysinfo,
    OLDER.alarm,
    SYS_setitimer,
    SYS_getitimer,
    SYS_timer_create,
    SYS_timer_settime,
    SYS_timer_gettime,
    SYS_timer_getoverrun,
    SYS_timer_delete,
    SYS_timerfd_settime,
];

type Code = Vec<sock_filter>;

pub fn program(is_time_virtual: bool, watches_writes: bool) -> Code {
    let if_flags = |flags: i32| [argument(0), when(BPF_JSET, flags as u32, trace()), allow()].concat();
    let always = [SYS_connect, SYS_sendmsg, SYS_sendmmsg, SYS_seccomp, SYS_io_uring_setup];
    [
        load(4),
        unless_any(&[NATIVE_ARCH as i32], trace()),
        load(0),
        when(BPF_JGE, X32_BIT as u32, trace()),
        always.iter().flat_map(|number| call(*number, trace())).collect(),
        call(SYS_sendto, unless_null(4)),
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
        if is_time_virtual { time_rules() } else { Code::new() },
        if watches_writes { write_rules() } else { Code::new() },
        allow(),
    ]
    .concat()
}

/// Whether a call that the filter has stopped is one of `time_rules`.
pub fn is_about_time(number: i64) -> bool {
    let others = [SYS_clock_gettime, SYS_setsockopt, SYS_ioctl, SYS_io_getevents];
    TIMED_CALLS.iter().map(|(timed, ..)| timed).chain(&TIME_CALLS).chain(&others).any(|other| *other == number)
}

/// Stops at a wait only if it has a timeout, and at a clock only if it does not count CPU time.
fn time_rules() -> Code {
    let timed = |(number, timeout, _): &(i64, Timeout, _)| {
        let has_timeout = match *timeout {
            Timeout::Pointer(index) => unless_null(index as u32),
            Timeout::Milliseconds(index) => {
                [argument(index as u32), when(BPF_JSET, 1 << 31, allow()), unless_any(&[0], trace()), allow()].concat()
            }
        };
        let futex_waits =
            [argument(1), statement(BPF_ALU | BPF_AND, FUTEX_CMD_MASK as u32), unless_any(&FUTEX_WAITS, allow())];
        call(*number, [if *number == SYS_futex { futex_waits.concat() } else { Code::new() }, has_timeout].concat())
    };
    let only_with = |index: u32, values: &[i32]| [argument(index), unless_any(values, allow())].concat();
    let wall_clocks: Vec<i32> = (0..32).filter(|clock| WALL_CLOCKS >> clock & 1 == 1).collect();
    [
        TIMED_CALLS.iter().flat_map(timed).collect(),
        TIME_CALLS.iter().flat_map(|number| call(*number, trace())).collect(),
        call(SYS_clock_gettime, [only_with(0, &wall_clocks), trace()].concat()),
        call(SYS_setsockopt, [only_with(1, &[SOL_SOCKET]), only_with(2, &TIMEOUT_OPTIONS), trace()].concat()),
        call(SYS_ioctl, [only_with(1, &TERMINAL_SETTERS), trace()].concat()),
        call(SYS_io_getevents, unless_null(4)),
    ]
    .concat()
}

fn write_rules() -> Code {
    let if_set = |index: usize, flags: i32, then: Code| {
        [argument(index as u32), when(BPF_JSET, flags as u32, then), allow()].concat()
    };
    let rule = |(number, _, effect): &(i64, _, Effect)| match *effect {
        Effect::Opens(flags) => call(*number, if_set(flags, CHANGING_FLAGS, trace())),
        Effect::Maps => call(*number, if_set(2, PROT_WRITE, if_set(3, MAP_SHARED, trace()))),
        _ => call(*number, trace()),
    };
    WRITING_CALLS.iter().flat_map(rule).collect()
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

fn call(number: i64, then: Code) -> Code {
    when(BPF_JEQ, number as u32, then)
}

fn unless_zero(load: Code) -> Code {
    [load, unless_any(&[0], trace())].concat()
}

/// Stops unless a pointer among the arguments is null.
fn unless_null(index: u32) -> Code {
    [unless_zero(argument(index)), unless_zero(argument_high(index)), allow()].concat()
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
