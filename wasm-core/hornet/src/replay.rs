//! Remembers packets until their session expires, in memory that never grows.

use crate::Error;
use crate::ciphers::take;
use crate::route::{Expiry, MAX_STEPS};

/// Derived from a packet's keys, so that no stranger can predict another's.
pub type Mark = [u8; 16];

/// 4 MiB for each expiry. After two million packets, about one new one in a thousand seems a replay.
const LINES: usize = 1 << 16;

/// A Bloom filter whose eight bits for a mark share a cache line.
struct Filter {
    step: u32,
    lines: Vec<[u64; 8]>,
}

pub struct ReplayFilter([Filter; MAX_STEPS as usize]);

impl ReplayFilter {
    pub fn new() -> Self {
        // Not zeros, so that the system hands over the memory now and not during a flood.
        Self(std::array::from_fn(|_| Filter { step: 0, lines: vec![[u64::MAX; 8]; LINES] }))
    }

    /// `expiry` is live, so whatever had its place before has expired.
    pub fn admit(&mut self, mark: &Mark, expiry: Expiry) -> Result<(), Error> {
        let filter = &mut self.0[(expiry.step() % MAX_STEPS) as usize];
        if filter.step != expiry.step() {
            filter.step = expiry.step();
            filter.lines.fill([0; 8]);
        }
        let mut bits = &mark[..];
        let line = &mut filter.lines[u32::from_le_bytes(take(&mut bits)) as usize % LINES];
        let mut is_new = false;
        for (word, bit) in line.iter_mut().zip(bits) {
            let bit = 1 << (bit % 64);
            is_new |= *word & bit == 0;
            *word |= bit;
        }
        is_new.then_some(()).ok_or(Error::Replayed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ciphers::random;
    use rand_chacha::ChaCha8Rng;
    use rand_core::SeedableRng;

    #[test]
    fn two_million_marks_are_all_remembered_and_few_are_mistaken() {
        let (mut filter, expiry) = (ReplayFilter::new(), Expiry::starting(1 << 30));
        let refused = |filter: &mut ReplayFilter, seed, count, expiry| {
            let rng = &mut ChaCha8Rng::seed_from_u64(seed);
            (0..count).filter(|_| filter.admit(&random(rng), expiry).is_err()).count()
        };
        refused(&mut filter, 1, 2_000_000, expiry);
        assert!(refused(&mut filter, 2, 100_000, expiry) < 150);
        assert_eq!(refused(&mut filter, 1, 2_000_000, expiry), 2_000_000);
        // Twenty minutes on, the same memory starts afresh.
        assert_eq!(refused(&mut filter, 1, 10_000, Expiry::starting((1 << 30) + 1200)), 0);
    }
}
