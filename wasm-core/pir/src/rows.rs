//! The symbols of one segment of every row, laid out for the scan.

use crate::SYMBOL_BITS;
use crate::lanes::fours_mut;
use wide::bytemuck::cast;
use wide::{i16x8, i32x4, u32x4};

/// One segment of a row. Symbols are centred on zero, which keeps the noise low.
pub type Symbols = Vec<i16>;

/// This many neighbouring columns share a cache line.
pub const TILE: usize = 16;

/// WebAssembly's memory never shrinks, and equal pieces can be used again as a table grows.
const ROWS_PER_PIECE: usize = 512;
const PAIRS_PER_PASS: usize = 4;

/// Rows are interleaved in pairs. Those past the last piece are zeros.
pub struct Rows {
    degree: usize,
    pieces: Vec<Vec<[i16; 2]>>,
}

impl Rows {
    pub fn new(degree: usize) -> Self {
        Self { degree, pieces: Vec::new() }
    }

    /// From here on, rows are zeros.
    pub fn end(&self) -> usize {
        self.pieces.len() * ROWS_PER_PIECE
    }

    /// The row and its partner. Empty past the end.
    fn pair(&self, row: usize) -> &[[i16; 2]] {
        let piece = self.pieces.get(row / ROWS_PER_PIECE);
        piece.map_or(&[], |piece| &piece[row % ROWS_PER_PIECE / 2 * self.degree..][..self.degree])
    }

    pub fn sum_of(&self, rows: &[usize]) -> Symbols {
        let mut sum = vec![0; self.degree];
        for &row in rows {
            for (symbol, pair) in sum.iter_mut().zip(self.pair(row)) {
                *symbol = centre(*symbol + pair[row % 2]);
            }
        }
        sum
    }

    /// Adds `symbols` to a row, and leaves in their place the new row less the old, as integers.
    pub fn add(&mut self, row: usize, symbols: &mut [i16]) {
        while self.end() <= row {
            self.pieces.push(vec![[0; 2]; ROWS_PER_PIECE / 2 * self.degree]);
        }
        let pairs =
            &mut self.pieces[row / ROWS_PER_PIECE][row % ROWS_PER_PIECE / 2 * self.degree..];
        for (pair, symbol) in pairs.iter_mut().zip(symbols) {
            let before = pair[row % 2];
            pair[row % 2] = centre(before + *symbol);
            *symbol = pair[row % 2] - before;
        }
    }

    /// Writes [`TILE`] columns of n rows into `columns`, one after another.
    pub fn read_columns(&self, first_row: usize, first_column: usize, columns: &mut [i16]) {
        for row in (0..self.degree).step_by(2) {
            let pairs = self.pair(first_row + row).get(first_column..first_column + TILE);
            for (column, pair) in pairs.unwrap_or(&[[0; 2]; TILE]).iter().enumerate() {
                columns[column * self.degree + row..][..2].copy_from_slice(pair);
            }
        }
    }

    /// Adds every row, times its weight, to `sums`, modulo 2^32.
    pub fn scan(&self, weights: &[u32], sums: &mut [u32]) {
        let sums = fours_mut(sums);
        let passes = self.pieces.iter().flat_map(|it| it.chunks(PAIRS_PER_PASS * self.degree));
        for (pass, weights) in passes.zip(weights.chunks(2 * PAIRS_PER_PASS)) {
            let weight = |row: usize| weights.get(row).copied().unwrap_or(0);
            let pairs: [_; PAIRS_PER_PASS] = std::array::from_fn(|number| {
                let symbols = pass[number * self.degree..].as_flattened().as_chunks::<8>().0;
                (&symbols[..sums.len()], split([weight(2 * number), weight(2 * number + 1)]))
            });
            for (position, sum) in sums.iter_mut().enumerate() {
                let (mut low, mut high) = (cast::<_, i32x4>(*sum), i32x4::ZERO);
                for (symbols, [low_weights, high_weights]) in pairs {
                    let symbols = i16x8::from_array(symbols[position]);
                    low += symbols.dot(low_weights);
                    high += symbols.dot(high_weights);
                }
                *sum = cast(low + (high << 16));
            }
        }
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
