//! Wagner's algorithm: three joins, each of which cancels 15 more bits.
//!
//! Items are kept in 256 buckets by their low byte, so that a join reads two buckets at a time and
//! stays in the L1 cache. It hashes one bucket into 128 linked lists by the next seven bits, and
//! pairs each item of the other with the list that cancels it. The end of a list is unpredictable,
//! so the loops never branch on it: they always write a pair, and count it only if it is real.

use crate::Solution;
use alloc::vec;
use alloc::vec::Vec;

pub const INDICES: usize = 1 << 16;

const JOIN_BITS: u32 = 15;
const BUCKETS: usize = 256;
const LISTS: usize = 128;
/// A bucket holds 256 items on average. Only a rare program with many colliding hashes fills one,
/// and the excess is dropped. Not a power of two, which would crowd buckets in the cache.
const BUCKET_SIZE: usize = 376;
/// A position in a bucket fits in nine bits. A pair is two positions, and a word of parents is a
/// pair with the first one's bucket above it.
const POSITION_BITS: u32 = 9;
const POSITIONS: usize = 1 << POSITION_BITS;
const END_OF_LIST: u16 = POSITIONS as u16 - 1;
/// For two buckets: four times the average.
const MAX_PAIRS: usize = 1023;
const MAX_SOLUTIONS: usize = 32;

/// The tables of the search, about 2.7 MB, reused from one challenge to the next.
pub struct Search {
    /// What the items of a stage add up to, less the bits that have cancelled.
    values: [Vec<[u64; BUCKET_SIZE]>; 2],
    /// Where the items of each stage come from: an index, and later a word of parents.
    origins: [Vec<[u32; BUCKET_SIZE]>; 3],
    sizes: [[u16; BUCKETS]; 3],
}

struct Stage<'a> {
    values: &'a mut [[u64; BUCKET_SIZE]],
    origins: &'a mut [[u32; BUCKET_SIZE]],
    sizes: &'a mut [u16; BUCKETS],
}

impl Stage<'_> {
    #[inline(always)]
    fn insert(&mut self, value: u64, origin: u32) {
        let bucket = value as usize % BUCKETS;
        let position = usize::from(self.sizes[bucket]);
        if position < BUCKET_SIZE {
            self.values[bucket][position] = value;
            self.origins[bucket][position] = origin;
            self.sizes[bucket] += 1;
        }
    }
}

impl Search {
    pub fn new() -> Self {
        Self {
            values: core::array::from_fn(|_| vec![[0; BUCKET_SIZE]; BUCKETS]),
            origins: core::array::from_fn(|_| vec![[0; BUCKET_SIZE]; BUCKETS]),
            sizes: [[0; BUCKETS]; 3],
        }
    }

    /// Takes the hashes of consecutive indices, starting at `first`.
    #[inline(always)]
    pub fn add(&mut self, first: u32, hashes: impl Iterator<Item = u64>) {
        let mut stage = Stage {
            values: &mut self.values[0][..BUCKETS],
            origins: &mut self.origins[0][..BUCKETS],
            sizes: &mut self.sizes[0],
        };
        for (index, hash) in (first..).zip(hashes) {
            stage.insert(hash, index);
        }
    }

    pub fn run(&mut self) -> Vec<Solution> {
        for stage in 1..3 {
            let ([from, to], sizes) = (&mut self.values, self.sizes[stage - 1]);
            let mut next = Stage {
                values: &mut to[..BUCKETS],
                origins: &mut self.origins[stage][..BUCKETS],
                sizes: &mut self.sizes[stage],
            };
            join(from, &sizes, |sum, parents| next.insert(sum, parents));
            self.values.swap(0, 1);
        }
        // The last stage has to cancel 30 bits, and its join cancels the first 15.
        let mut solutions = Vec::new();
        join(&self.values[0], &self.sizes[2], |sum, parents| {
            if sum.trailing_zeros() >= JOIN_BITS && solutions.len() < MAX_SOLUTIONS {
                solutions.push(self.trace(parents));
            }
        });
        self.sizes = [[0; BUCKETS]; 3];
        solutions
    }

    #[cold]
    fn trace(&self, root: u32) -> Solution {
        Solution::arrange(core::array::from_fn(|leaf| {
            (0..3).rev().fold(root, |parents, stage| {
                let bucket = parents as usize >> (2 * POSITION_BITS);
                match leaf >> stage & 1 {
                    0 => {
                        self.origins[stage][bucket][(parents as usize >> POSITION_BITS) % POSITIONS]
                    }
                    _ => self.origins[stage][opposite(bucket)][parents as usize % POSITIONS],
                }
            }) as u16
        }))
    }
}

fn opposite(bucket: usize) -> usize {
    bucket.wrapping_neg() % BUCKETS
}

/// Reports each unordered pair whose low bits cancel: its sum without those bits, and its parents.
#[inline(always)]
fn join(values: &[[u64; BUCKET_SIZE]], sizes: &[u16; BUCKETS], mut report: impl FnMut(u64, u32)) {
    let list_of = |value: u64| (value >> 8) as usize % LISTS;
    let mut next = [END_OF_LIST; POSITIONS];
    let mut pairs = [0u32; MAX_PAIRS + 1];
    for bucket in 0..=BUCKETS / 2 {
        let [left, right] = [bucket, opposite(bucket)].map(|b| &values[b][..usize::from(sizes[b])]);
        let mut heads = [END_OF_LIST; LISTS];
        for (position, &value) in (0..).zip(right) {
            next[usize::from(position) % POSITIONS] =
                core::mem::replace(&mut heads[list_of(value)], position);
        }

        let mut count = 0;
        for (position, &value) in (0u32..).zip(left) {
            let partner = heads[list_of(value.wrapping_neg())];
            pairs[count % pairs.len()] = position << POSITION_BITS | u32::from(partner);
            count += usize::from(partner != END_OF_LIST);
        }

        // The pairs so far are the queue of lists still to walk.
        let mut done = 0;
        while done < count.min(MAX_PAIRS) {
            let pair = pairs[done];
            let (position, partner) = (pair as usize >> POSITION_BITS, pair as usize % POSITIONS);
            pairs[count.min(MAX_PAIRS)] = pair & !u32::from(END_OF_LIST) | u32::from(next[partner]);
            count += usize::from(next[partner] != END_OF_LIST);
            done += 1;
            // A bucket that is its own opposite meets each pair twice.
            if bucket != opposite(bucket) || partner <= position {
                let sum = left[position].wrapping_add(right[partner]);
                report(sum >> JOIN_BITS, (bucket as u32) << (2 * POSITION_BITS) | pair);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_that_mostly_collide_stay_within_the_tables() {
        // Eight values, each 1 or -1 in the low bits of every join, so that all tables overflow.
        let term = |index: usize, join: u32| [1, u64::MAX][index >> join & 1] << (JOIN_BITS * join);
        let hash = |index| (0..3).fold(0u64, |sum, join| sum.wrapping_add(term(index, join)));
        let mut search = Search::new();
        search.add(0, (0..INDICES).map(hash));
        assert_eq!(search.run().len(), MAX_SOLUTIONS);
    }
}
