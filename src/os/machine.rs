//! The machine's processors and names, copied out for C.

use crate::base::{Packed, Result};
use crate::sys::{identity, machine};
use std::ffi::{c_char, c_int};

/// How a processor has spent its time since the machine started, in milliseconds.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CpuTimes {
    /// Running programs.
    pub user: u64,
    /// Running programs of lowered priority.
    pub nice: u64,
    /// Running the kernel.
    pub sys: u64,
    /// Doing nothing.
    pub idle: u64,
    /// Serving interrupts.
    pub irq: u64,
}

/// One logical processor.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CpuInfo {
    /// What its maker calls it, or "unknown".
    pub model: *const c_char,
    /// Its present clock in MHz, or 0 if that is unknown.
    pub speed: c_int,
    /// How it has spent its time.
    pub cpu_times: CpuTimes,
}

/// Every processor that is online.
pub fn processors() -> Result<Packed<CpuInfo>> {
    machine::processors(|all| {
        let mut list = Packed::new(all.len(), all.iter().map(|each| each.model.len()))?;
        for processor in all {
            let [user, nice, sys, idle, irq] = processor.times;
            let model = list.text(processor.model)?;
            let speed = processor.megahertz.try_into().unwrap_or(0);
            list.push(CpuInfo {
                model,
                speed,
                cpu_times: CpuTimes { user, nice, sys, idle, irq },
            })?;
        }
        Ok(list)
    })
}

/// The names of the operating system, each NUL-terminated.
#[repr(C)]
pub struct Utsname {
    /// The kernel's name, such as "Linux".
    pub sysname: [c_char; 256],
    /// The kernel's release, such as "6.1.0".
    pub release: [c_char; 256],
    /// How and when the kernel was built.
    pub version: [c_char; 256],
    /// The kind of processor, such as "x86_64".
    pub machine: [c_char; 256],
}

impl Utsname {
    /// Four empty names.
    pub const EMPTY: Self =
        Self { sysname: [0; 256], release: [0; 256], version: [0; 256], machine: [0; 256] };

    /// Asks the kernel for the names.
    pub fn fill(&mut self) -> Result {
        let names = identity::names()?;
        for (field, name) in [
            (&mut self.sysname, &names.sysname),
            (&mut self.release, &names.release),
            (&mut self.version, &names.version),
            (&mut self.machine, &names.machine),
        ] {
            field[..name.len()].copy_from_slice(name);
        }
        Ok(())
    }
}
