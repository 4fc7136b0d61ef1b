//! The symbols of one segment of every row, and the scan over them.

use crate::matrix::{Lines, WIDTH};
use crate::simd::{Simd, Vector};
use crate::{SYMBOL_BITS, bits};
use std::iter::repeat_n;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use wide::bytemuck::{cast_slice, cast_slice_mut};
use wide::u32x16;

/// One segment of a row. Symbols are centred on zero, which keeps the noise low. Clones share
/// their memory until one is changed, so a table shares most rows with the one before it.
#[derive(Clone, PartialEq)]
pub struct Row(Arc<[u32x16]>);

/// The memory of rows that have been dropped, for any thread to use again. The C library would keep
/// it for the thread that first asked, so every builder would hold room for the whole table.
fn spare_rows() -> MutexGuard<'static, Vec<Arc<[u32x16]>>> {
    static SPARE: Mutex<Vec<Arc<[u32x16]>>> = Mutex::new(Vec::new());
    SPARE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Drop for Row {
    fn drop(&mut self) {
        // WebAssembly has one heap for all threads.
        if cfg!(feature = "native") && Arc::get_mut(&mut self.0).is_some() {
            spare_rows().push(std::mem::take(&mut self.0));
        }
    }
}

impl Row {
    pub fn zero(degree: usize) -> Self {
        let length = degree / 2 / WIDTH;
        let spare = spare_rows().pop().filter(|memory| memory.len() == length);
        let mut row = Self(spare.unwrap_or_else(|| repeat_n(u32x16::ZERO, length).collect()));
        row.symbols_mut().fill(0);
        row
    }

    /// Bytes that are not there count as zero.
    pub fn from_bytes(mut bytes: &[u8], degree: usize) -> Self {
        let mut row = Self::zero(degree);
        let numbers = bits::unpack(&mut bytes, degree, SYMBOL_BITS);
        row.symbols_mut().iter_mut().zip(numbers).for_each(|(to, from)| *to = centre(from as i16));
        row
    }

    pub fn symbols(&self) -> &[i16] {
        cast_slice(&self.0)
    }

    pub fn symbols_mut(&mut self) -> &mut [i16] {
        cast_slice_mut(Arc::make_mut(&mut self.0))
    }

    /// `sign` is 1 to add, or -1 to subtract.
    #[inline(never)]
    pub fn add(&mut self, sign: i16, other: &Self) {
        for (symbol, term) in self.symbols_mut().iter_mut().zip(other.symbols()) {
            *symbol = centre(*symbol + sign * term);
        }
    }
}

const PAIRS_PER_PASS: usize = 4;
const ROWS_PER_PASS: usize = 2 * PAIRS_PER_PASS;

/// `None` is a row of zeros, which takes no memory and no time.
#[derive(Default)]
pub struct Rows(pub Vec<Option<Row>>);

impl Rows {
    pub fn get(&self, number: usize) -> Option<&Row> {
        self.0.get(number)?.as_ref()
    }

    pub fn written(&self) -> impl Iterator<Item = (usize, &Row)> {
        self.0.iter().enumerate().filter_map(|(number, row)| Some((number, row.as_ref()?)))
    }

    /// For each selector, the sum of every row times its weight, modulo 2^32. The rows come from
    /// memory once for all selectors.
    pub fn scan<S: Simd>(&self, simd: S, degree: usize, selectors: &[&[u32]]) -> Vec<Vec<u32>> {
        let written: Vec<_> = self.written().map(|(at, row)| (at, cast_slice(&row.0))).collect();
        let mut sums = Lines::new(degree, selectors.len());
        for (pass, rows) in written.chunks(ROWS_PER_PASS).enumerate() {
            // Past the end the weights are zero, so any row will do.
            let words = std::array::from_fn(|it| rows.get(it).unwrap_or(&rows[0]).1);
            for (turn, (weights, sums)) in selectors.iter().zip(sums.rows_mut()).enumerate() {
                let weight = |it: usize| rows.get(it).map_or(0, |&(row, _)| weights[row]);
                let weights = std::array::from_fn(|it| split([weight(2 * it), weight(2 * it + 1)]));
                let ahead = written.get((pass + 1) * ROWS_PER_PASS + turn).unwrap_or(&rows[0]);
                add_rows(simd, words, weights, sums, ahead.1);
            }
        }
        // Undoes the order that `interleave_halves` left.
        let place = |column: usize| {
            let (start, within) = (column - column % (2 * S::LANES), column % (2 * S::LANES));
            start + within / 4 % 2 * S::LANES + within / 8 * 4 + within % 4
        };
        sums.rows_mut().map(|sums| (0..degree).map(|it| sums[place(it)]).collect()).collect()
    }
}

/// Meanwhile it fetches `ahead`, a row of the next pass.
fn add_rows<S: Simd>(
    simd: S,
    rows: [&[u32]; ROWS_PER_PASS],
    weights: [[u32; 2]; PAIRS_PER_PASS],
    sums: &mut [u32],
    ahead: &[u32],
) {
    simd.run(
        #[inline(always)]
        || {
            let length = sums.len() / 2;
            let rows = rows.map(|row| &row[..length]);
            let mut factors = [[simd.splat(0); 2]; PAIRS_PER_PASS];
            for (factor, &weight) in
                factors.as_flattened_mut().iter_mut().zip(weights.as_flattened())
            {
                *factor = simd.splat(weight);
            }
            for (step, sums) in sums.chunks_exact_mut(2 * S::LANES).enumerate() {
                let span = step * S::LANES..(step + 1) * S::LANES;
                simd.prefetch(ahead, span.start);
                let mut lows = [simd.load(sums), simd.load(&sums[S::LANES..])];
                let mut highs = [simd.splat(0); 2];
                for (pair, [low, high]) in factors.into_iter().enumerate() {
                    let even = simd.load(&rows[2 * pair][span.clone()]);
                    let both = even.interleave_halves(simd.load(&rows[2 * pair + 1][span.clone()]));
                    lows = [lows[0] + both[0].dot(low), lows[1] + both[1].dot(low)];
                    highs = [highs[0] + both[0].dot(high), highs[1] + both[1].dot(high)];
                }
                (lows[0] + highs[0].shift_left(16)).store(sums);
                (lows[1] + highs[1].shift_left(16)).store(&mut sums[S::LANES..]);
            }
        },
    );
}

/// Two weights as signed low and high halves, since the widest dot product takes 16 bits.
fn split([even, odd]: [u32; 2]) -> [u32; 2] {
    let high = |weight: u32| weight.wrapping_add(0x8000) >> 16;
    [even & 0xffff | odd << 16, high(even) | high(odd) << 16]
}

#[inline(always)]
pub fn centre(symbol: i16) -> i16 {
    const SPARE_BITS: u32 = 16 - SYMBOL_BITS;
    symbol << SPARE_BITS >> SPARE_BITS
}
