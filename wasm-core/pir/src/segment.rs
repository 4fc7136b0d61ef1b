//! One segment of every row, with all that is worked out ahead to answer for it.

use crate::client::response_length;
use crate::hint::Hint;
use crate::packing::{Keys, Packing};
use crate::rows::{Rows, Symbols};
use crate::{BODY_BITS, Crs, MASK_BITS, SELECTOR_BITS, bits};

/// Past this many changed rows, a new hint is cheaper than updating the old one.
const MOST_ROW_UPDATES: usize = 35;

pub struct Segment {
    pub(crate) rows: Rows,
    /// Keeping the hint makes small changes cheap, and takes as much memory as the packing.
    keeps_hint: bool,
    pub(crate) hint: Option<Hint>,
    /// How the rows differ from those of the hint, or from zeros if there is none. `None` if that is
    /// not known.
    changes: Option<Vec<(usize, Symbols)>>,
    /// Dropped by every change, so no query can meet rows and a packing that do not match.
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
            Some(changes) if changes.len() < MOST_ROW_UPDATES => changes.push((row, symbols)),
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

    /// Appends this segment's part of the response. The work is the same for every request.
    pub fn answer(&mut self, crs: &Crs, keys: &Keys, selector: &[u32], response: &mut Vec<u8>) {
        self.publish(crs);
        let Some(packing) = &self.packing else {
            // Zeros are an encryption of zeros under any secret.
            return response.resize(response.len() + response_length(crs.ring.degree), 0);
        };
        let mut sums = packing.correction(&crs.ring, keys);
        self.rows.scan(selector, &mut sums);
        const DROPPED: u32 = SELECTOR_BITS - BODY_BITS;
        let body = sums.into_iter().map(|sum| sum.wrapping_add(1 << (DROPPED - 1)) >> DROPPED);
        bits::pack(packing.mask.iter().copied(), MASK_BITS, response);
        bits::pack(body, BODY_BITS, response);
    }
}
