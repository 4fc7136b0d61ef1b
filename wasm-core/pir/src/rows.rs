//! The symbols of one segment of every row, laid out for the scan.

use crate::SYMBOL_BITS;
use crate::simd::{Four, fours_mut};
use std::ops::Range;
use wide::bytemuck::cast;
use wide::{i16x8, i32x4, u32x4};

/// One segment of a row. Symbols are centred on zero, which keeps the noise low.
pub type Symbols = Vec<i16>;

/// This many neighbouring columns share a cache line.
pub const TILE: usize = 16;

/// WebAssembly's memory never shrinks, and chunks of one size can be reused as a table grows.
const ROWS_PER_CHUNK: usize = 512;
const PAIRS_PER_PASS: usize = 4;

/// Only rows that have been written take memory and time. They are interleaved in pairs.
pub struct Rows {
    degree: usize,
    /// The place of each row in memory.
    places: Vec<Option<usize>>,
    /// The row at each place.
    written: Vec<usize>,
    chunks: Vec<Vec<[i16; 2]>>,
}

impl Rows {
    pub fn new(degree: usize) -> Self {
        Self { degree, places: Vec::new(), written: Vec::new(), chunks: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.written.is_empty()
    }

    /// The first row from which all are zeros.
    pub fn end(&self) -> usize {
        self.places.len()
    }

    /// The chunk that holds a place, and the range in it.
    fn locate(&self, place: usize) -> (usize, Range<usize>) {
        let start = place % ROWS_PER_CHUNK / 2 * self.degree;
        (place / ROWS_PER_CHUNK, start..start + self.degree)
    }

    /// The symbols from `first_column` on, or none if the row was never written.
    fn read(&self, row: usize, first_column: usize) -> impl Iterator<Item = i16> {
        let place = self.places.get(row).copied().flatten();
        let pairs = place.map(|place| self.locate(place)).map(|(it, span)| &self.chunks[it][span]);
        let side = place.unwrap_or(0) % 2;
        pairs.map_or(&[][..], |pairs| &pairs[first_column..]).iter().map(move |pair| pair[side])
    }

    #[inline(never)]
    pub fn sum_of(&self, rows: &[usize]) -> Symbols {
        let mut sum = vec![0; self.degree];
        for &row in rows {
            for (symbol, term) in sum.iter_mut().zip(self.read(row, 0)) {
                *symbol = centre(*symbol + term);
            }
        }
        sum
    }

    /// Adds `symbols` to a row, and leaves in their place the new row less the old, as integers.
    #[inline(never)]
    pub fn add(&mut self, row: usize, symbols: &mut [i16]) {
        self.places.resize(self.end().max(row + 1), None);
        let place = *self.places[row].get_or_insert_with(|| {
            self.written.push(row);
            self.written.len() - 1
        });
        let (chunk, span) = self.locate(place);
        if chunk == self.chunks.len() {
            self.chunks.push(vec![[0; 2]; ROWS_PER_CHUNK / 2 * self.degree]);
        }
        for (pair, symbol) in self.chunks[chunk][span].iter_mut().zip(symbols) {
            let before = pair[place % 2];
            pair[place % 2] = centre(before + *symbol);
            *symbol = pair[place % 2] - before;
        }
    }

    /// For each of n rows, [`TILE`] of its symbols.
    #[inline(never)]
    pub fn read_tile(&self, first_row: usize, first_column: usize, tile: &mut [[i16; TILE]]) {
        for (row, symbols) in (first_row..).zip(tile) {
            *symbols = [0; TILE];
            symbols.iter_mut().zip(self.read(row, first_column)).for_each(|(to, from)| *to = from);
        }
    }

    /// For each selector, adds every row times its weight to that one's `sums`, modulo 2^32. The
    /// rows come from memory once for all selectors.
    pub fn scan(&self, selectors: &[&[u32]], sums: &mut [Vec<u32>]) {
        let passes = self.written.len().div_ceil(2 * PAIRS_PER_PASS);
        for pass in 0..passes {
            // Far apart, since memory is fastest when it is read in a few long runs.
            let places: [_; PAIRS_PER_PASS] = std::array::from_fn(|run| 2 * (run * passes + pass));
            for (weights, sums) in selectors.iter().zip(&mut *sums) {
                let weight = |place: usize| self.written.get(place).map_or(0, |&row| weights[row]);
                let pairs = places.map(|place| {
                    // Past the end the weights are zero, so any row will do.
                    let (chunk, span) = self.locate(place.min(self.written.len() - 1));
                    let symbols = self.chunks[chunk][span].as_flattened().as_chunks().0;
                    (symbols, split([weight(place), weight(place + 1)]))
                });
                add_pairs(pairs, fours_mut(sums));
            }
        }
    }
}

#[inline(never)]
fn add_pairs(pairs: [(&[[i16; 8]], [i16x8; 2]); PAIRS_PER_PASS], sums: &mut [Four]) {
    let pairs = pairs.map(|(symbols, weights)| (&symbols[..sums.len()], weights));
    for position in 0..sums.len() {
        let (mut low, mut high) = (cast::<_, i32x4>(sums[position]), i32x4::ZERO);
        for (symbols, [low_weights, high_weights]) in pairs {
            let symbols = i16x8::from_array(symbols[position]);
            low += symbols.dot(low_weights);
            high += symbols.dot(high_weights);
        }
        sums[position] = cast(low + (high << 16));
    }
}

/// Two weights as signed low and high halves, since the widest dot product takes 16 bits.
fn split([even, odd]: [u32; 2]) -> [i16x8; 2] {
    let high = |weight: u32| weight.wrapping_add(0x8000) >> 16;
    [even & 0xffff | odd << 16, high(even) | high(odd) << 16].map(|both| cast(u32x4::splat(both)))
}

/// An empty `difference` counts as zeros.
pub fn subtract(difference: &mut Symbols, other: &[i16]) {
    difference.resize(other.len(), 0);
    for (symbol, term) in difference.iter_mut().zip(other) {
        *symbol = centre(*symbol - term);
    }
}

#[inline(always)]
pub fn centre(symbol: i16) -> i16 {
    const SPARE_BITS: u32 = 16 - SYMBOL_BITS;
    symbol << SPARE_BITS >> SPARE_BITS
}
