//! Walking a long list of timers without waiting for memory at each step.
//!
//! The next member of a linked list can be fetched only once this one has arrived. So each timer
//! also has hints of where others are, some steps away. A hint is the low half of an address. It is
//! only ever prefetched, and so may be stale.

use super::timer::Timer;
use crate::base::{List, Ref};
use crate::sys::cache::prefetch;
use std::{cell::Cell, mem, mem::offset_of};

/// How many steps the hints that [`survey`] leaves look ahead.
const AHEAD: usize = 16;

/// After [`follow`], four hints: of the timers before this one, the furthest in the highest bits.
/// After [`survey`], one in the lowest bits: of a timer after it.
#[derive(Default)]
pub struct Trail([Cell<u64>; 2]);

fn hint(timer: Ref<Timer>) -> u32 {
    timer.as_ptr().addr() as u32
}

/// Fetches what expiry reads of the timer that is nearest to `near` and fits the hint.
#[inline(always)]
fn fetch(near: Ref<Timer>, target: u32) {
    let distance = target.wrapping_sub(hint(near)).cast_signed();
    let start = near.as_ptr().addr().wrapping_add_signed(distance as isize);
    let last = size_of::<Timer>() - 1;
    for offset in [offset_of!(Timer, handle.r#loop), offset_of!(Timer, handle.flags), last] {
        prefetch(start.wrapping_add(offset));
    }
}

/// Gives its hints to a timer that is about to be added at the back.
#[inline(always)]
pub fn follow(list: &List<Timer>, timer: Ref<Timer>) {
    if let Some(last) = list.back() {
        let ([near, far], own) = (last.state.trail.0.each_ref().map(Cell::get), &timer.state.trail);
        own.0[0].set(near << u32::BITS | u64::from(hint(last)));
        own.0[1].set(far << u32::BITS | near >> u32::BITS);
    }
}

/// Visits the timers from the back, and readies them for [`pop`].
#[inline]
pub fn survey(list: &List<Timer>, visit: impl Fn(Ref<Timer>)) {
    let (mut later, mut next, mut step) = ([0; AHEAD], list.back(), 0);
    while let Some(timer) = next {
        let [near, far] = &timer.state.trail.0;
        fetch(timer, (far.get() >> u32::BITS) as u32);
        near.set(mem::replace(&mut later[step % AHEAD], hint(timer)).into());
        visit(timer);
        (next, step) = (list.before(timer), step + 1);
    }
}

/// Removes the first timer.
#[inline(always)]
pub fn pop(list: &List<Timer>) -> Option<Ref<Timer>> {
    list.pop_front().inspect(|&timer| fetch(timer, timer.state.trail.0[0].get() as u32))
}
