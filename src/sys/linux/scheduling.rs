//! Where and how eagerly threads run.

use crate::base::Result;
use crate::sys::thread::Thread;
use crate::sys::{check, check_number, resources};
use std::ffi::{c_int, c_ulong};
use std::ops::RangeInclusive;
use std::{array, mem};

/// How many processors a set can name.
pub const SET_SIZE: usize = libc::CPU_SETSIZE as usize;
const WORD_BITS: usize = c_ulong::BITS as usize;

/// Some of the processors, laid out as `cpu_set_t` is.
#[derive(Default)]
pub struct ProcessorSet([c_ulong; SET_SIZE / WORD_BITS]);

impl ProcessorSet {
    /// The processors whose byte is not 0.
    pub fn from_bytes(bytes: &[u8; SET_SIZE]) -> Self {
        let pack = |bytes: &[u8]| {
            bytes.iter().rfold(0, |word: c_ulong, &byte| word << 1 | c_ulong::from(byte != 0))
        };
        Self(array::from_fn(|word| pack(&bytes[word * WORD_BITS..][..WORD_BITS])))
    }

    /// A 1 for each processor in the set, and a 0 for each other.
    pub fn to_bytes(&self) -> [u8; SET_SIZE] {
        array::from_fn(|index| (self.0[index / WORD_BITS] >> (index % WORD_BITS)) as u8 & 1)
    }

    /// How many there are.
    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }
}

/// A thread's scheduling policy, and its priority within that.
pub struct Schedule {
    policy: c_int,
    /// Always 0 under the time-sharing policies.
    pub priority: c_int,
}

impl Schedule {
    /// Whether this is the usual policy, under which only the nice value counts.
    pub fn goes_by_nice(&self) -> bool {
        self.policy == libc::SCHED_OTHER
    }

    /// The priorities that the policy has.
    pub fn priorities(&self) -> Result<RangeInclusive<c_int>> {
        // SAFETY: no memory is involved.
        let least = check(unsafe { libc::sched_get_priority_min(self.policy) })?;
        // SAFETY: as above.
        Ok(least..=check(unsafe { libc::sched_get_priority_max(self.policy) })?)
    }
}

impl Thread {
    /// The processors that it may run on.
    pub fn affinity(self) -> Result<ProcessorSet> {
        let mut set = ProcessorSet::default();
        let (size, words) = (size_of_val(&set.0), set.0.as_mut_ptr().cast());
        // SAFETY: the set is as large as we say, and a `Thread` is not used after it is gone.
        check_number(unsafe { libc::pthread_getaffinity_np(self.0, size, words) }).map(|()| set)
    }

    /// Keeps it to these processors.
    pub fn set_affinity(self, set: &ProcessorSet) -> Result {
        let (size, words) = (size_of_val(&set.0), set.0.as_ptr().cast());
        // SAFETY: as in `affinity`.
        check_number(unsafe { libc::pthread_setaffinity_np(self.0, size, words) })
    }

    /// Its policy and priority.
    pub fn schedule(self) -> Result<Schedule> {
        let mut policy = 0;
        // SAFETY: the parameters are integers, both places are writable, and a `Thread` is not used
        // after it is gone.
        unsafe {
            let mut parameters: libc::sched_param = mem::zeroed();
            check_number(libc::pthread_getschedparam(
                self.0,
                &raw mut policy,
                &raw mut parameters,
            ))?;
            Ok(Schedule { policy, priority: parameters.sched_priority })
        }
    }

    /// Sets its policy and priority.
    pub fn set_schedule(self, schedule: &Schedule) -> Result {
        // SAFETY: the parameters are integers, and a `Thread` is not used after it is gone.
        unsafe {
            let mut parameters: libc::sched_param = mem::zeroed();
            parameters.sched_priority = schedule.priority;
            check_number(libc::pthread_setschedparam(
                self.0,
                schedule.policy,
                &raw const parameters,
            ))
        }
    }
}

/// The nice value of the calling thread.
pub fn own_nice() -> Result<c_int> {
    resources::nice(0)
}

/// Sets the nice value of the calling thread alone, which Linux keeps for each thread.
pub fn set_own_nice(nice: c_int) -> Result {
    resources::set_nice(0, nice)
}

/// The processor that the calling thread is on.
pub fn current_processor() -> Result<usize> {
    // SAFETY: no memory is involved.
    check(unsafe { libc::sched_getcpu() }).map(|number| number as usize)
}

/// How many processors are online; 0 if that is unknown.
pub fn online_processors() -> u32 {
    // SAFETY: no memory is involved.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.try_into().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_is_laid_out_as_the_c_library_expects() {
        let mut random = fastrand::Rng::with_seed(3);
        let bytes = array::from_fn(|_| random.u8(..3) * 127);
        let set = ProcessorSet::from_bytes(&bytes);
        assert_eq!(set.to_bytes(), bytes.map(|byte| u8::from(byte != 0)));
        // SAFETY: both are arrays of words, and each index is below `CPU_SETSIZE`.
        unsafe {
            let theirs: libc::cpu_set_t = mem::transmute(set.0);
            assert!(
                (0..SET_SIZE).all(|index| libc::CPU_ISSET(index, &theirs) == (bytes[index] != 0))
            );
            assert_eq!(libc::CPU_COUNT(&theirs).cast_unsigned(), set.count());
        }
    }
}
