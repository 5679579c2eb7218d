//! All that depends on the type of CPU: registers, the numbers of older system calls, and the clock stub's code.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod native;

pub use native::*;

/// The clocks that tell the time, as a bit for each id. The others count CPU time.
pub const WALL_CLOCKS: u32 = 0b1011_1111_0011;

/// `ERESTARTNOHAND`: the kernel makes the call again, unless a signal handler runs first.
pub const RESTART_UNLESS_HANDLED: i64 = -514;

#[derive(Clone, Copy, Debug)]
pub struct Syscall {
    pub arch: u32,
    pub number: i64,
    pub args: [u64; 6],
    /// Where in the program the call was made. Only a trapped call has it.
    pub address: u64,
}

impl Syscall {
    pub fn native(number: i64, args: [u64; 6]) -> Self {
        Self { arch: NATIVE_ARCH, number, args, address: 0 }
    }

    /// From the line in `/proc/PID/syscall`. Nothing for a thread that is running, or in no call.
    pub fn from_proc(line: &str) -> Option<Self> {
        let mut words = line.split_whitespace();
        let number = words.next()?.parse().ok()?;
        let mut args = [0; 6];
        for argument in &mut args {
            *argument = u64::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok()?;
        }
        Some(Self::native(number, args))
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.number == other.number && self.args == other.args
    }
}

/// Calls that newer CPU types lack. There, each has a number that no call has.
pub struct OlderCalls {
    pub alarm: i64,
    pub epoll_wait: i64,
    pub poll: i64,
    pub select: i64,
    pub time: i64,
    pub chmod: i64,
    pub creat: i64,
    pub link: i64,
    pub mknod: i64,
    pub open: i64,
    pub rename: i64,
    pub renameat: i64,
    pub sendfile: i64,
    pub symlink: i64,
    pub unlink: i64,
}

/// Code that can run at any address, and stands in for the vDSO's clock functions. It calls them, and adds the time
/// skipped: a word with seconds in its upper half and nanoseconds in its lower. It starts with three addresses to fill
/// in: of that word, of the real `clock_gettime`, and of the real `gettimeofday`.
pub struct ClockStub {
    pub code: &'static [u8],
    /// Where each function starts in `code`.
    pub clock_gettime: usize,
    pub gettimeofday: usize,
    pub time: usize,
}

pub fn clock_stub() -> ClockStub {
    unsafe extern "C" {
        static proof_stub: u8;
        static proof_stub_clock_gettime: u8;
        static proof_stub_gettimeofday: u8;
        static proof_stub_time: u8;
        static proof_stub_end: u8;
    }

    let start = &raw const proof_stub;
    let place = |label: *const u8| label.addr() - start.addr();
    ClockStub {
        // SAFETY: both labels are in one block of read-only data, which the assembler keeps together.
        code: unsafe { std::slice::from_raw_parts(start, place(&raw const proof_stub_end)) },
        clock_gettime: place(&raw const proof_stub_clock_gettime),
        gettimeofday: place(&raw const proof_stub_gettimeofday),
        time: place(&raw const proof_stub_time),
    }
}
