//! One segment of every row, with all that is worked out ahead to answer for it.

use crate::hint::Hint;
use crate::packing::Packing;
use crate::request::Request;
use crate::{BODY_BITS, Crs, MASK_BITS, SELECTOR_BITS, SYMBOL_BITS, SYMBOL_MASK, bits};

/// Past this many changed rows, a new hint is cheaper than updating the old one.
const MOST_ROW_UPDATES: usize = 35;

pub struct Segment {
    /// Row after row. Symbols are centred on zero, which keeps the noise low.
    data: Vec<i16>,
    pub(crate) hint: Hint,
    packing: Packing,
}

impl Segment {
    /// `rows` gives each row's symbols; one that is short or empty ends in zeros.
    pub fn new<'a>(crs: &Crs, rows: impl Iterator<Item = &'a [u32]>) -> Self {
        let symbol = |row: &[u32], column| row.get(column).map_or(0, |&symbol| centre(symbol));
        let data: Vec<_> = rows
            .flat_map(|row| (0..crs.ring.degree).map(move |column| symbol(row, column)))
            .collect();
        let hint = Hint::of(crs, &data);
        Self { packing: Packing::of(crs, &hint), data, hint }
    }

    pub fn row(&self, degree: usize, row: usize) -> impl Iterator<Item = u32> {
        self.data[row * degree..][..degree].iter().map(|&symbol| symbol as u32 & SYMBOL_MASK)
    }

    /// Adds symbols to rows. Data and packing change together, so no query sees one without the other.
    pub fn add<'a>(&mut self, crs: &Crs, additions: impl Iterator<Item = (usize, &'a [u32])>) {
        let degree = crs.ring.degree;
        let additions: Vec<_> =
            additions.filter(|(_, symbols)| symbols.iter().any(|&s| s != 0)).collect();
        if additions.is_empty() {
            return;
        }
        let is_few = additions.len() <= MOST_ROW_UPDATES;
        for (row, symbols) in additions {
            let add = |(stored, &symbol): (&mut i16, &u32)| {
                let before =
                    std::mem::replace(stored, centre((*stored as u32).wrapping_add(symbol)));
                i32::from(*stored - before)
            };
            let change: Vec<_> =
                self.data[row * degree..][..degree].iter_mut().zip(symbols).map(add).collect();
            if is_few {
                self.hint.update(crs, row, &change);
            }
        }
        if !is_few {
            self.hint = Hint::of(crs, &self.data);
        }
        self.packing = Packing::of(crs, &self.hint);
    }

    /// Appends this segment's part of the response. The work is the same for every request.
    pub fn answer(&self, crs: &Crs, request: &Request, response: &mut Vec<u8>) {
        let mut sums = self.packing.correction(&crs.ring, &request.keys);
        for (row, &weight) in self.data.chunks_exact(crs.ring.degree).zip(&request.selector) {
            for (sum, &symbol) in sums.iter_mut().zip(row) {
                *sum = sum.wrapping_add((symbol as u32).wrapping_mul(weight));
            }
        }
        const DROPPED: u32 = SELECTOR_BITS - BODY_BITS;
        let body = sums.into_iter().map(|sum| sum.wrapping_add(1 << (DROPPED - 1)) >> DROPPED);
        bits::pack(self.packing.mask.iter().copied(), MASK_BITS, response);
        bits::pack(body, BODY_BITS, response);
    }
}

fn centre(symbol: u32) -> i16 {
    const SPARE_BITS: u32 = 16 - SYMBOL_BITS;
    (symbol as i16) << SPARE_BITS >> SPARE_BITS
}
