//! Hints for the processor.

/// The bytes in a cache line, on most processors.
pub const LINE: usize = 64;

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

/// The same, for a line that this thread is to write to. It is taken from other processors.
#[inline(always)]
pub fn prefetch_to_write(address: usize) {
    // SAFETY: as in `prefetch`.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("prfm pstl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}
