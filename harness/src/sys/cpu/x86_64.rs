//! x86-64.

use nix::sys::ptrace;
use nix::unistd::Pid;

use super::{OlderCalls, Syscall, WALL_CLOCKS};

/// `AUDIT_ARCH_X86_64` from linux/audit.h.
pub const NATIVE_ARCH: u32 = 0xc000_003e;

pub const OLDER: OlderCalls = OlderCalls {
    alarm: libc::SYS_alarm,
    epoll_wait: libc::SYS_epoll_wait,
    poll: libc::SYS_poll,
    select: libc::SYS_select,
    time: libc::SYS_time,
    chmod: libc::SYS_chmod,
    creat: libc::SYS_creat,
    link: libc::SYS_link,
    mknod: libc::SYS_mknod,
    open: libc::SYS_open,
    rename: libc::SYS_rename,
    renameat: libc::SYS_renameat,
    sendfile: libc::SYS_sendfile,
    symlink: libc::SYS_symlink,
    unlink: libc::SYS_unlink,
};

/// `ERESTARTSYS`: the kernel makes the call again, unless a handler without `SA_RESTART` runs first.
const RESTART: i64 = -512;

/// By offset, as the whole register set has another layout for a 32-bit program.
fn register(index: i32) -> ptrace::AddressType {
    (index as usize * 8) as ptrace::AddressType
}

/// Keeps the kernel from making the call at whose start the thread is stopped.
pub fn skip_call(thread: Pid) -> nix::Result<()> {
    ptrace::write_user(thread, register(libc::ORIG_RAX), -1)
}

/// What the call from which the thread is returning gives.
pub fn result(thread: Pid) -> nix::Result<i64> {
    ptrace::read_user(thread, register(libc::RAX))
}

pub fn set_result(thread: Pid, result: i64) -> nix::Result<()> {
    ptrace::write_user(thread, register(libc::RAX), result)
}

/// The call that has failed with `EINTR` or is to start afresh, for a thread that is stopped at a signal.
pub fn interrupted_call(thread: Pid) -> nix::Result<Option<Syscall>> {
    let is_interrupted = [-i64::from(libc::EINTR), RESTART].contains(&result(thread)?);
    let all = is_interrupted.then(|| ptrace::getregs(thread)).transpose()?;
    Ok(all.map(|all| Syscall::native(all.orig_rax as i64, [all.rdi, all.rsi, all.rdx, all.r10, all.r8, all.r9])))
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
.Lclock_gettime:
    endbr64
    cmp edi, 31
    ja 2f
    mov eax, {wall_clocks}
    bt eax, edi
    jnc 2f
    push rsi
    call [rip + .Lreal_clock_gettime]
    pop rsi
    test eax, eax
    jnz 3f
    mov rdx, [rip + .Lskipped]
    mov rdx, [rdx]
    mov eax, edx
    mov ecx, 1000000000
// Adds the seconds in the upper half of rdx, and the fraction in rax, of which rcx make a second, to the time at rsi.
.Ladd:
    shr rdx, 32
    add rax, [rsi + 8]
    cmp rax, rcx
    jb 4f
    sub rax, rcx
    inc rdx
4:  add [rsi], rdx
    mov [rsi + 8], rax
    xor eax, eax
3:  ret
2:  jmp [rip + .Lreal_clock_gettime]

proof_stub_gettimeofday:
    endbr64
    push rdi
    call [rip + .Lreal_gettimeofday]
    pop rsi
    test eax, eax
    jnz 3b
    test rsi, rsi
    jz 3b
    mov rdx, [rip + .Lskipped]
    mov rdx, [rdx]
    mov eax, edx
    imul rax, rax, 274877907 // With the shift, a division by 1,000.
    shr rax, 38
    mov ecx, 1000000
    jmp .Ladd

proof_stub_time:
    endbr64
    push rdi
    sub rsp, 16
    mov edi, {coarse}
    mov rsi, rsp
    call .Lclock_gettime
    mov rax, [rsp]
    add rsp, 16
    pop rdi
    test rdi, rdi
    jz 5f
    mov [rdi], rax
5:  ret
    .balign 8
proof_stub_end:
    .popsection
    "#,
    wall_clocks = const WALL_CLOCKS,
    coarse = const libc::CLOCK_REALTIME_COARSE,
);
