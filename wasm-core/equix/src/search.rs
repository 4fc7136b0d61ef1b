//! Wagner's algorithm: three joins, each of which cancels 15 more bits.
//!
//! A join threads the items on 32,768 linked lists, one for each value of their low 15 bits, and
//! pairs every item with those before it on the opposite list. Whether a list goes on is a coin
//! toss, so the loops never branch on it: they always write a pair, and count it only if it is real.

use crate::Solution;

pub const INDICES: usize = 1 << 16;

const JOIN_BITS: u32 = 15;
const LISTS: usize = 1 << JOIN_BITS;
const END_OF_LIST: u32 = u32::MAX;

/// A join yields about 65,536 pairs. A rare program with many colliding hashes yields far more,
/// and the excess is dropped.
const MAX_PAIRS: usize = 80_000;
const MAX_SOLUTIONS: usize = 32;

/// The positions of two items of the stage before.
type Pair = [u32; 2];

/// The tables of the search, about 3.5 MB, reused from one challenge to the next.
pub struct Search {
    lists: Lists,
    /// What the items of a stage add up to, less the bits that have cancelled.
    values: Vec<u64>,
    sums: Vec<u64>,
    stages: [Vec<Pair>; 3],
}

struct Lists {
    heads: Vec<u32>,
    next: Vec<u32>,
}

impl Search {
    pub fn new() -> Self {
        Self {
            lists: Lists { heads: vec![0; LISTS], next: vec![0; MAX_PAIRS] },
            values: vec![0; MAX_PAIRS],
            sums: vec![0; MAX_PAIRS],
            stages: std::array::from_fn(|_| vec![[0; 2]; MAX_PAIRS + 1]),
        }
    }

    /// Where the caller puts the hash of each index before [`Search::run`].
    pub fn hashes(&mut self) -> &mut [u64] {
        &mut self.values[..INDICES]
    }

    pub fn run(&mut self) -> Vec<Solution> {
        let mut count = INDICES;
        for pairs in &mut self.stages {
            count = self.lists.join(&self.values[..count], pairs, &mut self.sums);
            std::mem::swap(&mut self.values, &mut self.sums);
        }
        // The last stage has to cancel 30 bits, and its join saw to the first 15.
        (0..count)
            .filter(|&position| self.values[position].trailing_zeros() >= JOIN_BITS)
            .take(MAX_SOLUTIONS)
            .map(|position| self.trace(position))
            .collect()
    }

    fn trace(&self, position: usize) -> Solution {
        let [pairs, quads, roots] = &self.stages;
        Solution::arrange(std::array::from_fn(|leaf| {
            let quad = roots[position][leaf / 4];
            let pair = quads[quad as usize][leaf / 2 % 2];
            pairs[pair as usize][leaf % 2] as u16
        }))
    }
}

impl Lists {
    /// Finds the unordered pairs of `values` whose low bits cancel, and returns how many.
    fn join(&mut self, values: &[u64], pairs: &mut [Pair], sums: &mut [u64]) -> usize {
        let (heads, next) = (&mut self.heads[..LISTS], &mut self.next[..values.len()]);
        heads.fill(END_OF_LIST);

        // An item joins its list before it looks for a partner, since it may pair with itself.
        let mut count = 0;
        for ((item, &value), next) in (0..).zip(values).zip(next.iter_mut()) {
            *next = std::mem::replace(&mut heads[value as usize % LISTS], item);
            let partner = heads[value.wrapping_neg() as usize % LISTS];
            pairs[count] = [item, partner];
            count += usize::from(partner != END_OF_LIST);
        }

        // The pairs so far are the queue of lists still to walk.
        let mut done = 0;
        while done < count {
            let [item, partner] = pairs[done];
            sums[done] = values[item as usize].wrapping_add(values[partner as usize]) >> JOIN_BITS;
            let further = next[partner as usize];
            pairs[count] = [item, further];
            count += usize::from((further != END_OF_LIST) & (count < MAX_PAIRS));
            done += 1;
        }
        count
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_that_all_collide_stay_within_the_tables() {
        let mut search = Search::new();
        search.hashes().fill(0);
        assert_eq!(search.run().len(), MAX_SOLUTIONS);
    }
}
