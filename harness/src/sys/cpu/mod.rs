//! All that depends on the type of CPU: registers, the numbers of older system calls, and the clock stub's code.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod native;

pub use native::*;

/// The clocks that tell the time, as a bit for each id. The others count CPU time.
pub const WALL_CLOCKS: u32 = 0b1011_1111_0011;

/// Calls that newer CPU types lack. There, each has a number that no call has.
pub struct OlderCalls {
    pub alarm: i64,
    pub epoll_wait: i64,
    pub poll: i64,
    pub select: i64,
    pub time: i64,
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
