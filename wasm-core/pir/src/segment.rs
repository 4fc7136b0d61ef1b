//! One segment of every row, with the precomputation that answers queries for it.

use crate::client::response_length;
use crate::hint::Hint;
use crate::packing::{Packing, Query};
use crate::rows::{Rows, Symbols};
use crate::{BODY_BITS, Crs, MASK_BITS, SELECTOR_BITS, bits};

/// Past this many changed rows, a new hint is cheaper than updating the old one.
const MAX_ROW_UPDATES: usize = 35;

pub struct Segment {
    pub(crate) rows: Rows,
    /// Keeping the hint makes small changes cheap, and takes as much memory as the packing.
    keeps_hint: bool,
    pub(crate) hint: Option<Hint>,
    /// How the rows differ from those of the hint, or from zeros if there is none. `None` if that is
    /// not known.
    changes: Option<Vec<(usize, Symbols)>>,
    /// Dropped by every change, so that no query uses a packing of older rows.
    packing: Option<Packing>,
}

impl Segment {
    /// Rows of zeros, which take no memory.
    pub fn new(degree: usize, keeps_hint: bool) -> Self {
        let rows = Rows::new(degree);
        Self { rows, keeps_hint, hint: None, changes: Some(Vec::new()), packing: None }
    }

    pub fn add(&mut self, row: usize, mut symbols: Symbols) {
        self.rows.add(row, &mut symbols);
        self.packing = None;
        match &mut self.changes {
            Some(changes) if changes.len() < MAX_ROW_UPDATES => changes.push((row, symbols)),
            _ => (self.hint, self.changes) = (None, None),
        }
    }

    pub fn publish(&mut self, crs: &Crs) {
        if self.packing.is_some() || self.rows.is_empty() {
            return;
        }
        let hint = match self.changes.take() {
            Some(changes) => {
                let mut hint = self.hint.take().unwrap_or_else(|| Hint::zero(crs.ring.degree));
                changes.iter().for_each(|(row, change)| hint.update(crs, *row, change));
                hint
            }
            None => Hint::of(crs, &self.rows),
        };
        if self.keeps_hint {
            (self.hint, self.changes) = (Some(hint.clone()), Some(Vec::new()));
        }
        self.packing = Some(Packing::of(crs, hint));
    }

    /// This segment's part of each response. The work does not depend on what is asked.
    pub fn answer(&mut self, crs: &Crs, queries: &[Query]) -> Vec<Vec<u8>> {
        self.publish(crs);
        let Some(packing) = &self.packing else {
            // Zeros are an encryption of zeros under any secret.
            return vec![vec![0; response_length(crs.ring.degree)]; queries.len()];
        };
        let mut sums = packing.corrections(&crs.ring, queries);
        let selectors: Vec<_> = queries.iter().map(|query| &query.selector[..]).collect();
        self.rows.scan(&selectors, &mut sums);

        let mut mask = Vec::new();
        bits::pack(packing.mask.iter().copied(), MASK_BITS, &mut mask);
        let part = |sums: Vec<u32>| {
            const DROPPED: u32 = SELECTOR_BITS - BODY_BITS;
            let body = sums.into_iter().map(|sum| sum.wrapping_add(1 << (DROPPED - 1)) >> DROPPED);
            let mut part = mask.clone();
            bits::pack(body, BODY_BITS, &mut part);
            part
        };
        sums.into_iter().map(part).collect()
    }
}
