//! Hints for the processor.

/// Starts to fetch the cache line at an address, which may be any number.
#[inline(always)]
pub fn prefetch(address: usize) {
    // SAFETY: the instruction never faults, and changes nothing that a program can see.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("prefetcht0 [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}
