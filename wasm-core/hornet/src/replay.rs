//! Replay detection in constant memory. HORNET §5.2 leaves replays within a session to the end
//! hosts, but a replay can trace a path, so these relays drop it.

use crate::Error;
use crate::ciphers::take;
use crate::route::{Expiry, MAX_STEPS};

/// Identifies a packet at one hop. It derives from the packet's keys, so others cannot predict it.
pub type ReplayTag = [u8; 16];

/// 4 MiB for each expiry. After two million packets, false positives are about one in a thousand.
const LINES: usize = 1 << 16;

/// A blocked Bloom filter: the eight bits of a tag share a cache line.
struct Filter {
    step: u32,
    lines: Vec<[u64; 8]>,
}

/// A saved filter: its step, and its lines.
const SAVED_BYTES: usize = 4 + 64 * LINES;

/// One filter for each expiry that can be live.
pub struct ReplayFilter {
    filters: [Filter; MAX_STEPS as usize],
    /// Tags of this step and earlier ones may have been forgotten, so all count as seen.
    forgotten: u32,
}

impl Default for ReplayFilter {
    fn default() -> Self {
        // Not zeros, so that the system commits the memory now and not during a flood.
        let filter = |_| Filter { step: 0, lines: vec![[u64::MAX; 8]; LINES] };
        Self { filters: std::array::from_fn(filter), forgotten: 0 }
    }
}

impl ReplayFilter {
    /// Fails if the tag may have been admitted before. `expiry` must be current, so any older
    /// filter in its position has expired and can be cleared.
    pub fn admit(&mut self, tag: &ReplayTag, expiry: Expiry) -> Result<(), Error> {
        if expiry.step() <= self.forgotten {
            return Err(Error::Replayed);
        }
        let filter = &mut self.filters[(expiry.step() % MAX_STEPS) as usize];
        if filter.step != expiry.step() {
            if filter.step < expiry.step() {
                self.forgotten = self.forgotten.max(filter.step);
            }
            filter.step = expiry.step();
            filter.lines.fill([0; 8]);
        }
        let mut bits = &tag[..];
        let line = &mut filter.lines[u32::from_le_bytes(take(&mut bits)) as usize % LINES];
        let mut is_new = false;
        for (word, bit) in line.iter_mut().zip(bits) {
            let bit = 1 << (bit % 64);
            is_new |= *word & bit == 0;
            *word |= bit;
        }
        is_new.then_some(()).ok_or(Error::Replayed)
    }

    /// The latest expiry for which every tag is refused.
    pub(crate) fn forgotten(&self) -> Expiry {
        Expiry::at_step(self.forgotten)
    }

    pub(crate) fn set_forgotten(&mut self, expiry: Expiry) {
        self.forgotten = expiry.step();
    }

    /// Appends the step that is forgotten, and then each filter that is live at `now`.
    pub(crate) fn save(&self, now: u32, saved: &mut Vec<u8>) {
        let forgotten = self.forgotten.max(Expiry::at(now).step());
        saved.extend(forgotten.to_be_bytes());
        for filter in self.filters.iter().filter(|it| it.step > forgotten) {
            saved.reserve(SAVED_BYTES);
            saved.extend(filter.step.to_be_bytes());
            for word in filter.lines.as_flattened() {
                saved.extend(word.to_le_bytes());
            }
        }
    }

    /// The inverse of `save`. An error leaves the filter unchanged.
    pub(crate) fn restore(&mut self, saved: &[u8]) -> Result<(), Error> {
        let (forgotten, rest) = saved.split_first_chunk().ok_or(Error::Malformed)?;
        if rest.len() % SAVED_BYTES != 0 {
            return Err(Error::Malformed);
        }
        self.forgotten = u32::from_be_bytes(*forgotten);
        for mut bytes in rest.chunks(SAVED_BYTES) {
            let step = u32::from_be_bytes(take(&mut bytes));
            let filter = &mut self.filters[(step % MAX_STEPS) as usize];
            filter.step = step;
            for (word, saved) in filter.lines.as_flattened_mut().iter_mut().zip(bytes.as_chunks().0)
            {
                *word = u64::from_le_bytes(*saved);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ciphers::random;
    use postern_test_support::rng;

    #[test]
    fn two_million_marks_are_all_remembered_and_few_are_mistaken() {
        let (mut filter, expiry) = (ReplayFilter::default(), Expiry::starting(1 << 30));
        let refused = |filter: &mut ReplayFilter, seed, count, expiry| {
            let rng = &mut rng(seed);
            (0..count).filter(|_| filter.admit(&random(rng), expiry).is_err()).count()
        };
        refused(&mut filter, 1, 2_000_000, expiry);
        assert!(refused(&mut filter, 2, 100_000, expiry) < 150);
        assert_eq!(refused(&mut filter, 1, 2_000_000, expiry), 2_000_000);
        // Twenty minutes on, the same memory starts afresh.
        assert_eq!(refused(&mut filter, 1, 10_000, Expiry::starting((1 << 30) + 1200)), 0);
    }
}
