//! arm64.

use nix::errno::Errno;
use nix::sys::ptrace;
use nix::unistd::Pid;

use super::{OlderCalls, Syscall, WALL_CLOCKS};

/// `AUDIT_ARCH_AARCH64` from linux/audit.h.
pub const NATIVE_ARCH: u32 = 0xc000_00b7;

pub const OLDER: OlderCalls = OlderCalls {
    alarm: -10,
    epoll_wait: -11,
    poll: -12,
    select: -13,
    time: -14,
    chmod: -15,
    creat: -16,
    link: -17,
    mknod: -18,
    open: -19,
    rename: -20,
    symlink: -23,
    unlink: -24,
    // arm64 has these two, but not every C library's bindings name them.
    renameat: 38,
    sendfile: 71,
};

const NT_ARM_SYSTEM_CALL: usize = 0x404;

fn set_first(thread: Pid, registers: usize, value: &[u8]) -> nix::Result<()> {
    let vector = libc::iovec { iov_base: value.as_ptr().cast_mut().cast(), iov_len: value.len() };
    // SAFETY: the kernel reads `iov_len` bytes of `value`, and leaves the registers after them alone.
    Errno::result(unsafe { libc::ptrace(libc::PTRACE_SETREGSET, thread.as_raw(), registers, &vector) }).map(drop)
}

/// Keeps the kernel from making the call at whose start the thread is stopped.
pub fn skip_call(thread: Pid) -> nix::Result<()> {
    set_first(thread, NT_ARM_SYSTEM_CALL, &(-1_i32).to_ne_bytes())
}

/// What the call from which the thread is returning gives.
pub fn result(thread: Pid) -> nix::Result<i64> {
    Ok(ptrace::getregs(thread)?.regs[0] as i64)
}

pub fn set_result(thread: Pid, result: i64) -> nix::Result<()> {
    set_first(thread, libc::NT_PRSTATUS as usize, &result.to_ne_bytes())
}

/// Never known here: by the time of a signal, the result has overwritten the call's first argument.
pub fn interrupted_call(_: Pid) -> nix::Result<Option<Syscall>> {
    Ok(None)
}

std::arch::global_asm!(
    r#"
    .pushsection .rodata.proof_stub, "a"
    .globl proof_stub, proof_stub_clock_gettime, proof_stub_gettimeofday, proof_stub_time, proof_stub_end
    .balign 16
proof_stub:
.Lskipped: .quad 0
.Lreal_clock_gettime: .quad 0
.Lreal_gettimeofday: .quad 0

proof_stub_clock_gettime:
    hint 34 // bti c
    ldr x16, .Lreal_clock_gettime
    cmp w0, 31
    b.hi 2f
    mov w2, {wall_clocks}
    lsr w2, w2, w0
    tbz w2, 0, 2f
    stp x1, x30, [sp, -16]!
    blr x16
    ldp x1, x30, [sp], 16
    cbnz w0, 3f
    ldr x2, .Lskipped
    ldr x2, [x2]
    mov w3, w2
    movz w4, 0xca00 // 1,000,000,000
    movk w4, 0x3b9a, lsl 16
// Adds the seconds in the upper half of x2, and the fraction in x3, of which x4 make a second, to the time at x1.
.Ladd:
    ldp x5, x6, [x1]
    add x5, x5, x2, lsr 32
    add x6, x6, x3
    subs x7, x6, x4
    csel x6, x7, x6, hs
    cinc x5, x5, hs
    stp x5, x6, [x1]
3:  ret
2:  br x16

proof_stub_gettimeofday:
    hint 34 // bti c
    ldr x16, .Lreal_gettimeofday
    stp x0, x30, [sp, -16]!
    blr x16
    ldp x1, x30, [sp], 16
    cbnz w0, 3b
    cbz x1, 3b
    ldr x2, .Lskipped
    ldr x2, [x2]
    mov w4, 1000
    udiv w3, w2, w4
    mul w4, w4, w4
    b .Ladd

// This vDSO has no `time`.
proof_stub_time:
    .balign 8
proof_stub_end:
    .popsection
    "#,
    wall_clocks = const WALL_CLOCKS,
);
