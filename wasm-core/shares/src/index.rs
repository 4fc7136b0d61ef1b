//! A perfect hash from keys to slots, by hash and displace: half a byte for each slot. It turns
//! lookup by key into lookup by index (Eaton, Sasy and Goldberg, §3).

use crate::Error;
use sha2::{Digest, Sha256};
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// A blinded key.
pub type Key = [u8; 32];

const SLOTS_PER_BUCKET: usize = 4;
const SLOT_STEP: usize = 16;
const MAX_SLOTS: usize = 65_536;

/// The public index of a table. An absent key maps to another key's slot, or to an empty one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Index {
    seed: [u8; 32],
    width: u16,
    displacements: Vec<u16>,
}

impl Index {
    /// `seed` must be a hash of the contents, so that nobody can choose keys that crowd a bucket.
    pub fn build(seed: [u8; 32], width: u16, keys: &[Key]) -> Result<Self, Error> {
        if keys.iter().collect::<BTreeSet<_>>().len() < keys.len() {
            return Err(Error::Keys);
        }
        let probes: Vec<_> = keys.iter().map(|key| Probe::new(&seed, key)).collect();
        let least = (keys.len() * 9 / 8 + 1).next_multiple_of(SLOT_STEP);
        let mut sizes = (least..=MAX_SLOTS).step_by(SLOT_STEP);
        let displacements = sizes.find_map(|slots| displace(&probes, slots)).ok_or(Error::Keys)?;
        Ok(Self { seed, width, displacements })
    }

    /// Reads what [`Index::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (&seed, rest) = bytes.split_first_chunk().ok_or(Error::Index)?;
        let ([width, displacements @ ..], []) = rest.as_chunks() else { return Err(Error::Index) };
        let slots = displacements.len() * SLOTS_PER_BUCKET;
        if !(1..=MAX_SLOTS).contains(&slots) || !slots.is_multiple_of(SLOT_STEP) {
            return Err(Error::Index);
        }
        let displacements = displacements.iter().copied().map(u16::from_be_bytes).collect();
        Ok(Self { seed, width: u16::from_be_bytes(*width), displacements })
    }

    /// The seed (32 bytes), the width (2), and a displacement (2) for every four slots. Big-endian.
    pub fn to_bytes(&self) -> Vec<u8> {
        let numbers = [&self.width].into_iter().chain(&self.displacements);
        self.seed.into_iter().chain(numbers.flat_map(|number| number.to_be_bytes())).collect()
    }

    /// The length of every answer: that of the longest row, padded.
    pub fn width(&self) -> usize {
        usize::from(self.width).next_multiple_of(16)
    }

    /// The number of slots, about an eighth more than there are keys.
    pub fn slots(&self) -> usize {
        self.displacements.len() * SLOTS_PER_BUCKET
    }

    /// Where the row of `key` is, if there is one.
    pub fn slot_of(&self, key: &Key) -> usize {
        let probe = Probe::new(&self.seed, key);
        probe.slot(self.displacements[probe.bucket(self.slots())], self.slots())
    }
}

#[derive(Clone, Copy)]
struct Probe([u64; 3]);

impl Probe {
    fn new(seed: &[u8; 32], key: &Key) -> Self {
        let hash = Sha256::new_with_prefix(seed).chain_update(key).finalize();
        Self(std::array::from_fn(|at| u64::from_be_bytes(hash.as_chunks().0[at])))
    }

    fn bucket(self, slots: usize) -> usize {
        (self.0[0] % (slots / SLOTS_PER_BUCKET) as u64) as usize
    }

    fn slot(self, displacement: u16, slots: usize) -> usize {
        (self.0[1].wrapping_add(self.0[2].wrapping_mul(displacement.into())) >> 32) as usize % slots
    }
}

/// Gives each bucket, the fullest first, the least displacement that puts its keys in free slots.
fn displace(probes: &[Probe], slots: usize) -> Option<Vec<u16>> {
    let mut buckets = vec![Vec::new(); slots / SLOTS_PER_BUCKET];
    probes.iter().for_each(|probe| buckets[probe.bucket(slots)].push(*probe));
    let mut order: Vec<_> = (0..buckets.len()).collect();
    order.sort_by_key(|&at| Reverse(buckets[at].len()));

    let (mut displacements, mut is_taken) = (vec![0; buckets.len()], vec![false; slots]);
    let mut chosen = Vec::new();
    for at in order {
        displacements[at] = (0..=u16::MAX).find(|&displacement| {
            chosen.clear();
            buckets[at].iter().map(|probe| probe.slot(displacement, slots)).all(|slot| {
                let is_free = !is_taken[slot] && !chosen.contains(&slot);
                chosen.push(slot);
                is_free
            })
        })?;
        chosen.iter().for_each(|&slot| is_taken[slot] = true);
    }
    Some(displacements)
}
