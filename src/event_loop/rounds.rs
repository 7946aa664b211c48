//! The bells that have been rung, in the order that they are to be answered.
//!
//! A round is sorted once, as it begins. Only a bell that joins it later goes through a heap.

use crate::base::{Error, Result, headroom};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// Adding never allocates: [`Self::reserve`] makes room for every bell beforehand.
pub struct Rounds<Bell> {
    /// The rest of this round in order, and then the next round in any.
    waiting: VecDeque<Bell>,
    in_round: usize,
    latecomers: BinaryHeap<Reverse<Bell>>,
}

impl<Bell: Ord> Default for Rounds<Bell> {
    fn default() -> Self {
        Self { waiting: VecDeque::new(), in_round: 0, latecomers: BinaryHeap::new() }
    }
}

impl<Bell: Ord + Copy> Rounds<Bell> {
    /// Makes room for so many bells beyond those that are here.
    pub fn reserve(&mut self, bells: usize) -> Result {
        headroom()?;
        let for_waiting = self.waiting.try_reserve(bells + self.latecomers.len());
        for_waiting.and_then(|()| self.latecomers.try_reserve(bells)).map_err(|_| Error::ENOMEM)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.latecomers.is_empty()
    }

    /// Adds a bell to this round, or else to the next.
    #[inline]
    pub fn add(&mut self, bell: Bell, is_in_time: bool) {
        if is_in_time { self.latecomers.push(Reverse(bell)) } else { self.waiting.push_back(bell) }
    }

    /// Begins a round with every bell that is here.
    #[inline]
    pub fn begin(&mut self) {
        while let Some(Reverse(bell)) = self.latecomers.pop() {
            self.waiting.push_back(bell);
        }
        if self.waiting.len() > self.in_round.max(1) {
            self.waiting.make_contiguous().sort_unstable();
        }
        self.in_round = self.waiting.len();
    }

    /// A bell that is about so many places from its turn.
    #[inline]
    pub fn upcoming(&self, places: usize) -> Option<Bell> {
        self.waiting.get(places).copied()
    }

    /// Removes the least bell of this round, if it `is_wanted`.
    #[inline]
    pub fn pop_if(&mut self, is_wanted: impl Fn(&Bell) -> bool) -> Option<Bell> {
        let sorted = self.upcoming(0).filter(|_| self.in_round > 0);
        let late = self.latecomers.peek().map(|&Reverse(bell)| bell);
        let least = sorted.into_iter().chain(late).min().filter(is_wanted)?;
        if sorted == Some(least) {
            self.waiting.pop_front();
            self.in_round -= 1;
        } else {
            self.latecomers.pop();
        }
        Some(least)
    }

    /// Removes the bells that `keep` refuses.
    pub fn retain(&mut self, keep: impl Fn(&Bell) -> bool) {
        self.in_round = self.waiting.iter().take(self.in_round).filter(|bell| keep(bell)).count();
        self.waiting.retain(&keep);
        self.latecomers.retain(|Reverse(bell)| keep(bell));
    }
}
