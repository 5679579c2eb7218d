//! Programs read the time in the vDSO, without a system call. Each gets a stub there that adds the time skipped.

use std::fs;
use std::mem::offset_of;
use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use libc::{Elf64_Ehdr, Elf64_Phdr, Elf64_Shdr, Elf64_Sym};
use nix::errno::Errno;
use nix::unistd::Pid;

use crate::sys::cpu::{self, ClockStub};
use crate::sys::memory::{self, field};

const SHT_DYNSYM: u32 = 11;
/// The three addresses with which the stub starts.
const SLOTS_BYTES: usize = 24;

/// The changes to make. Every process has the same vDSO as the guest.
pub struct Patch {
    stub: ClockStub,
    /// Just after the vDSO's own code and data.
    stub_at: u64,
    real_clock_gettime: u64,
    real_gettimeofday: u64,
    /// Where a symbol's value is, and the new one. The real functions stay as they are.
    symbols: Vec<(u64, u64)>,
}

/// A process that has the stub.
pub struct Patched {
    pub vdso: Range<u64>,
    /// The address of the word that holds the time skipped.
    word: u64,
}

impl Patch {
    pub fn prepare() -> Result<Self> {
        let vdso = mapping(&fs::read_to_string("/proc/self/maps")?, "[vdso]").context("this kernel has no vDSO")?;
        let image =
            memory::read(Pid::this(), vdso.start, (vdso.end - vdso.start) as usize).context("cannot read the vDSO")?;
        let patch = Self::for_image(&image).context("this kernel's vDSO has an unknown layout")?;
        ensure!(patch.stub_at as usize + patch.stub.code.len() <= image.len(), "this kernel's vDSO has no room");
        Ok(patch)
    }

    fn for_image(image: &[u8]) -> Option<Self> {
        let word = |at| field(image, at).map(usize::from_ne_bytes);
        let half_word = |at| field(image, at).map(u32::from_ne_bytes);
        // The first segment is the only one that is loaded, and its addresses are offsets.
        let loaded_bytes = word(word(offset_of!(Elf64_Ehdr, e_phoff))? + offset_of!(Elf64_Phdr, p_memsz))?;
        let first_section = word(offset_of!(Elf64_Ehdr, e_shoff))?;
        let section = |index: usize| first_section + index * size_of::<Elf64_Shdr>();
        let sections = u16::from_ne_bytes(field(image, offset_of!(Elf64_Ehdr, e_shnum))?).into();
        let is_symbols = |section: &usize| half_word(section + offset_of!(Elf64_Shdr, sh_type)) == Some(SHT_DYNSYM);
        let table = (0..sections).map(section).find(is_symbols)?;
        let start = |section: usize| word(section + offset_of!(Elf64_Shdr, sh_offset));
        let names = start(section(half_word(table + offset_of!(Elf64_Shdr, sh_link))? as usize))?;
        let symbols = start(table)?..start(table)? + word(table + offset_of!(Elf64_Shdr, sh_size))?;

        let (stub, stub_at) = (cpu::clock_stub(), loaded_bytes.next_multiple_of(16));
        // Debuggers read the section headers, so they are spared where there is room after them.
        let after_headers = section(sections).next_multiple_of(16);
        let stub_at = if after_headers + stub.code.len() <= image.len() { after_headers.max(stub_at) } else { stub_at };
        let (mut clock_gettime, mut gettimeofday, mut changes) = (None, None, Vec::new());
        for symbol in symbols.step_by(size_of::<Elf64_Sym>()) {
            let name = image.get(names + half_word(symbol)? as usize..)?.split(|byte| *byte == 0).next()?;
            let value_at = symbol + offset_of!(Elf64_Sym, st_value);
            let entry = match str::from_utf8(name).ok()?.trim_start_matches("__vdso_").trim_start_matches("__kernel_") {
                "clock_gettime" => {
                    clock_gettime = word(value_at);
                    stub.clock_gettime
                }
                "gettimeofday" => {
                    gettimeofday = word(value_at);
                    stub.gettimeofday
                }
                "time" => stub.time,
                _ => continue,
            };
            changes.push((value_at as u64, (stub_at + entry) as u64));
        }
        Some(Self {
            stub,
            stub_at: stub_at as u64,
            real_clock_gettime: clock_gettime? as u64,
            real_gettimeofday: gettimeofday? as u64,
            symbols: changes,
        })
    }

    /// For a process that is stopped at its exec, before anything has looked the functions up.
    pub fn apply(&self, pid: Pid) -> nix::Result<Patched> {
        // A process that has been killed has no mappings left.
        let maps = fs::read_to_string(format!("/proc/{pid}/maps")).unwrap_or_default();
        let stack = mapping(&maps, "[stack]").ok_or(Errno::ESRCH)?;
        let vdso = mapping(&maps, "[vdso]").ok_or(Errno::ENOENT)?;
        // The kernel leaves the stack's topmost word unused, and it can be written while the process runs.
        let word = stack.end - size_of::<u64>() as u64;
        let slots = [word, vdso.start + self.real_clock_gettime, vdso.start + self.real_gettimeofday];
        let stub = [slots.map(u64::to_ne_bytes).as_flattened(), &self.stub.code[SLOTS_BYTES..]].concat();
        memory::patch(pid, vdso.start + self.stub_at, &stub)?;
        for (at, value) in &self.symbols {
            memory::patch(pid, vdso.start + at, &value.to_ne_bytes())?;
        }
        Ok(Patched { vdso, word })
    }

    /// The stub that a new process has inherited. A launcher has none.
    pub fn find(&self, pid: Pid) -> Option<Patched> {
        let vdso = mapping(&fs::read_to_string(format!("/proc/{pid}/maps")).ok()?, "[vdso]")?;
        let stub = memory::read(pid, vdso.start + self.stub_at, self.stub.code.len()).ok()?;
        let word = u64::from_ne_bytes(field(&stub, 0)?);
        (stub[SLOTS_BYTES..] == self.stub.code[SLOTS_BYTES..]).then_some(Patched { vdso, word })
    }
}

impl Patched {
    /// Through any thread of the process that is alive.
    pub fn set_skipped(&self, thread: Pid, skipped: Duration) -> nix::Result<()> {
        memory::write(thread, self.word, &(skipped.as_secs() << 32 | u64::from(skipped.subsec_nanos())).to_ne_bytes())
    }
}

fn mapping(maps: &str, name: &str) -> Option<Range<u64>> {
    let line = maps.lines().rfind(|line| line.ends_with(name) && !line.contains('/'))?;
    let (start, end) = line.split_once(' ')?.0.split_once('-')?;
    Some(u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?)
}
