//! Clocks that are read with a system call.

use std::mem::offset_of;

use nix::errno::Errno;
use nix::unistd::Pid;

use super::subject_time::{SubjectTime, TimeLayout};
use crate::sys::cpu::{self, OLDER};
use crate::sys::memory::{self, field};
use crate::sys::trace::Syscall;

/// `USER_HZ`, the unit of `times`.
const MILLISECONDS_PER_TICK: u128 = 10;

pub fn is_reading(call: &Syscall) -> bool {
    [libc::SYS_clock_gettime, libc::SYS_gettimeofday, OLDER.time].contains(&call.number)
}

/// The result of a call that only reads a clock, so that the kernel need not make it.
pub fn answer(thread: Pid, call: &Syscall, time: SubjectTime) -> Option<i64> {
    let [first, second, ..] = call.args;
    let written = match call.number {
        libc::SYS_clock_gettime if second != 0 => {
            TimeLayout::Timespec.write(thread, second, &[time.read(first as i32)?]).map(|()| 0)
        }
        libc::SYS_gettimeofday => {
            // The time zone is obsolete, and zero.
            let zone = if second == 0 { Ok(()) } else { memory::write(thread, second, &[0; 8]) };
            zone.and(TimeLayout::Timeval.write(thread, first, &[time.read(libc::CLOCK_REALTIME)?])).map(|()| 0)
        }
        number if number == OLDER.time => {
            let seconds = time.read(libc::CLOCK_REALTIME_COARSE)?.as_secs() as i64;
            if first == 0 { Ok(()) } else { memory::write(thread, first, &seconds.to_ne_bytes()) }.map(|()| seconds)
        }
        _ => return None,
    };
    Some(written.unwrap_or(-(Errno::EFAULT as i64)))
}

/// Whether a call tells the time since boot among other things.
pub fn tells_uptime(call: &Syscall) -> bool {
    matches!(call.number, libc::SYS_times | libc::SYS_sysinfo)
}

/// Adds the time skipped to what such a call has just found.
pub fn correct_uptime(thread: Pid, call: &Syscall, time: SubjectTime) -> nix::Result<()> {
    let result = cpu::result(thread)?;
    if result < 0 {
        return Ok(());
    }
    if call.number == libc::SYS_times {
        return cpu::set_result(thread, result + (time.skipped.as_millis() / MILLISECONDS_PER_TICK) as i64);
    }
    let at = call.args[0] + offset_of!(libc::sysinfo, uptime) as u64;
    let uptime = field(&memory::read(thread, at, size_of::<u64>())?, 0).map_or(0, u64::from_ne_bytes);
    memory::write(thread, at, &(uptime + time.skipped.as_secs()).to_ne_bytes())
}
