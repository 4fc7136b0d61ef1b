//! Wagner's algorithm: three joins, which cancel 15, 15 and 30 bits.
//!
//! Items are kept in 256 buckets by their low byte, so that a join reads two buckets at a time and
//! stays in the L1 cache. It hashes one bucket into linked lists by the next bits, and pairs each
//! item of the other with the list that cancels it. The end of a list is unpredictable, so the
//! loops never branch on it: they always write a pair, and count it only if it is real.
//!
//! An item is one word, so that filling 256 buckets at once stays in that cache too. Its low bits
//! are its sum, less the byte that its bucket stands for. The rest say where it comes from.

use crate::Solution;
use alloc::vec;
use alloc::vec::Vec;

pub const INDICES: usize = 1 << 16;

const JOIN_BITS: u32 = 15;
const BUCKET_BITS: u32 = 8;
const BUCKETS: usize = 1 << BUCKET_BITS;
const LISTS: usize = 1 << (JOIN_BITS - BUCKET_BITS);
/// The last join has more bits to cancel, so more lists spare it most pairs.
const LAST_LISTS: usize = 2048;
/// A bucket holds 256 items on average. Only a rare program with many colliding hashes fills one,
/// and the excess is dropped. Not a power of two, which would crowd buckets in the cache.
const BUCKET_SIZE: usize = 376;
/// A position in a bucket fits in nine bits. A pair is two positions, and parents are a pair with
/// the first one's bucket above it.
const POSITION_BITS: u32 = 9;
const POSITIONS: usize = 1 << POSITION_BITS;
const END_OF_LIST: u16 = u16::MAX;
const PARENTS_SHIFT: u32 = u64::BITS - BUCKET_BITS - 2 * POSITION_BITS;
/// Beside a hash there is room only for its index within a run of 4,096.
const INDEX_SHIFT: u32 = 4 * JOIN_BITS - BUCKET_BITS;
const RUN: usize = 1 << (u64::BITS - INDEX_SHIFT);
/// For two buckets: four times the average.
const MAX_PAIRS: usize = 1023;
const MAX_SOLUTIONS: usize = 32;

type Buckets = [[u64; BUCKET_SIZE]; BUCKETS];
type Sizes = [u32; BUCKETS];

/// The tables of the search, about 2.3 MB, reused from one challenge to the next.
pub struct Search {
    /// The buckets of three stages: hashes, sums of two, and sums of four.
    items: Vec<[u64; BUCKET_SIZE]>,
    sizes: [Sizes; 3],
    /// The first stage's sizes as each run of indices began, which tell an item's run.
    runs: Vec<Sizes>,
}

impl Search {
    pub fn new() -> Self {
        Self {
            items: vec![[0; BUCKET_SIZE]; 3 * BUCKETS],
            sizes: [[0; BUCKETS]; 3],
            runs: vec![[0; BUCKETS]; INDICES / RUN],
        }
    }

    /// Takes the hashes of consecutive indices, starting at `first`. Call it in order, from 0.
    #[inline(always)]
    pub fn add<const COUNT: usize>(&mut self, first: usize, hashes: &[u64; COUNT]) {
        const { assert!(RUN.is_multiple_of(COUNT)) };
        if first.is_multiple_of(RUN) {
            self.runs[first / RUN] = self.sizes[0];
        }
        let buckets = &mut self.items.as_chunks_mut().0[0];
        for (index, &hash) in (first as u64..).zip(hashes) {
            insert::<INDEX_SHIFT>(buckets, &mut self.sizes[0], hash, index);
        }
    }

    pub fn run(&mut self) -> Vec<Solution> {
        let stages = self.items.as_chunks_mut().0;
        for stage in 1..3 {
            let ((from, to), sizes) = (stages.split_at_mut(stage), self.sizes[stage - 1]);
            let (to, new_sizes) = (&mut to[0], &mut self.sizes[stage]);
            join::<LISTS>(&from[stage - 1], &sizes, |sum, parents| {
                let rest = sum >> (JOIN_BITS - BUCKET_BITS);
                insert::<PARENTS_SHIFT>(to, new_sizes, rest, parents.into());
            });
        }
        let mut solutions = Vec::new();
        join::<LAST_LISTS>(&self.items.as_chunks().0[2], &self.sizes[2], |sum, parents| {
            let cancels = sum.trailing_zeros() >= 2 * JOIN_BITS - BUCKET_BITS;
            if cancels && solutions.len() < MAX_SOLUTIONS {
                solutions
                    .push(Solution::arrange(core::array::from_fn(|it| self.trace(parents, it))));
            }
        });
        self.sizes = [[0; BUCKETS]; 3];
        solutions
    }

    /// The index at one of the eight leaves below `parents`.
    #[cold]
    #[inline(never)]
    fn trace(&self, mut parents: u32, leaf: usize) -> u16 {
        let (mut bucket, mut position, mut item) = (0, 0, 0);
        for stage in (0..3).rev() {
            let first_bucket = parents as usize >> (2 * POSITION_BITS);
            (bucket, position) = match leaf >> stage & 1 {
                0 => (first_bucket, (parents as usize >> POSITION_BITS) % POSITIONS),
                _ => (opposite(first_bucket), parents as usize % POSITIONS),
            };
            item = self.items[stage * BUCKETS + bucket][position];
            parents = (item >> PARENTS_SHIFT) as u32;
        }
        let run = self.runs.iter().rposition(|sizes| sizes[bucket] as usize <= position);
        (run.unwrap_or(0) * RUN) as u16 | (item >> INDEX_SHIFT) as u16
    }
}

#[inline(always)]
fn insert<const SHIFT: u32>(buckets: &mut Buckets, sizes: &mut Sizes, sum: u64, origin: u64) {
    let bucket = sum as usize % BUCKETS;
    let position = sizes[bucket];
    if let Some(item) = buckets[bucket].get_mut(position as usize) {
        *item = ((sum >> BUCKET_BITS) % (1 << SHIFT)) | (origin << SHIFT);
        sizes[bucket] = position + 1;
    }
}

fn opposite(bucket: usize) -> usize {
    bucket.wrapping_neg() % BUCKETS
}

/// Reports each unordered pair that cancels in the low byte and in the bits that choose a list:
/// its sum without that byte, and its parents.
#[inline(always)]
fn join<const LISTS: usize>(buckets: &Buckets, sizes: &Sizes, mut report: impl FnMut(u64, u32)) {
    let mut next = [END_OF_LIST; POSITIONS];
    let mut pairs = [0u32; MAX_PAIRS + 1];
    for bucket in 0..=BUCKETS / 2 {
        let [left, right] = [bucket, opposite(bucket)].map(|b| &buckets[b][..sizes[b] as usize]);
        // The two low bytes add up to 256, unless both are zero.
        let carry = u64::from(bucket != 0);
        let mut heads = [END_OF_LIST; LISTS];
        for (position, (&item, next)) in (0..).zip(right.iter().zip(&mut next)) {
            *next = core::mem::replace(&mut heads[item as usize % LISTS], position);
        }

        let mut count = 0;
        for (position, &item) in (0u32..).zip(left) {
            let partner = heads[item.wrapping_add(carry).wrapping_neg() as usize % LISTS];
            pairs[count % pairs.len()] = position << POSITION_BITS | u32::from(partner);
            count += usize::from(partner != END_OF_LIST);
        }

        // The pairs so far are the queue of lists still to walk.
        let mut done = 0;
        while done < count.min(MAX_PAIRS) {
            let pair = pairs[done];
            let (position, partner) = (pair as usize >> POSITION_BITS, pair as usize % POSITIONS);
            pairs[count.min(MAX_PAIRS)] = pair & !(POSITIONS as u32 - 1) | u32::from(next[partner]);
            count += usize::from(next[partner] != END_OF_LIST);
            done += 1;
            // A bucket that is its own opposite meets each pair twice.
            if bucket != opposite(bucket) || partner <= position {
                let sum = left[position].wrapping_add(right[partner]).wrapping_add(carry);
                report(sum, (bucket as u32) << (2 * POSITION_BITS) | pair);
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
        for index in 0..INDICES {
            search.add(index, &[hash(index)]);
        }
        assert_eq!(search.run().len(), MAX_SOLUTIONS);
    }
}
