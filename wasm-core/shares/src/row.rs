//! Vectors over GF(2^8), and the kernels that sum them.

use crate::field::{POWERS, double_each};
use subtle::{Choice, ConditionallySelectable};
use wide::u8x16;

/// Bytes, padded with zeros to a multiple of 16. In a sum, a short row counts as padded further.
#[derive(Clone, Debug, PartialEq)]
pub struct Row(Vec<u8x16>);

impl Row {
    /// At least `width` zeros.
    pub fn zeros(width: usize) -> Self {
        Self(vec![u8x16::ZERO; width.div_ceil(16)])
    }

    /// Copies `bytes` and pads them.
    pub fn new(bytes: &[u8]) -> Self {
        let mut row = Self::zeros(bytes.len());
        row.bytes_mut()[..bytes.len()].copy_from_slice(bytes);
        row
    }

    /// The bytes, padding included.
    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    /// The bytes, padding included.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.0)
    }

    /// The sum of the chosen rows, in constant time: it reads every row, chosen or not.
    pub fn select<'a>(width: usize, rows: impl Iterator<Item = (&'a Self, Choice)>) -> Self {
        let mut sum = Self::zeros(width);
        sum.add_chosen(rows);
        sum
    }

    /// The weighted sum in one pass. Its timing reveals the weights.
    pub fn weighted_sum_vartime(width: usize, rows: &[(&Self, u8)]) -> Self {
        let mut by_weight = vec![Vec::new(); 256];
        for &(row, weight) in rows {
            by_weight[usize::from(weight)].push((row, 0xff));
        }
        // Horner's rule over the powers of 2, so that a row is only ever added, never multiplied.
        let mut sum = Self::zeros(width);
        for &weight in POWERS.iter().rev() {
            double_each(&mut sum.0);
            sum.add_masked(&by_weight[usize::from(weight)]);
        }
        sum
    }

    /// The weighted sum in eight passes, whose timing does not depend on the weights.
    pub fn weighted_sum(width: usize, rows: &[(&Self, u8)]) -> Self {
        let mut sum = Self::zeros(width);
        for bit in (0..8).rev() {
            double_each(&mut sum.0);
            sum.add_chosen(rows.iter().map(|&(row, weight)| (row, (weight >> bit & 1).into())));
        }
        sum
    }

    fn add_chosen<'a>(&mut self, rows: impl Iterator<Item = (&'a Self, Choice)>) {
        let masked = rows.map(|(row, choice)| (row, u8::conditional_select(&0, &0xff, choice)));
        self.add_masked(&masked.collect::<Vec<_>>());
    }

    /// Adds four rows at a time, to save loads and stores of the sum. It takes one from each
    /// quarter of the list, since neighbours are usually adjacent in memory, which helps the
    /// prefetcher.
    fn add_masked(&mut self, rows: &[(&Self, u8)]) {
        let quarter = rows.len().div_ceil(4);
        for (first, &(filler, _)) in rows[..quarter].iter().enumerate() {
            let four =
                [0, 1, 2, 3].map(|at| *rows.get(first + at * quarter).unwrap_or(&(filler, 0)));
            let shared = four.iter().fold(self.0.len(), |least, (row, _)| least.min(row.0.len()));
            let [a, b, c, d] = four.map(|(row, _)| &row.0[..shared]);
            let masks = four.map(|(_, mask)| u8x16::splat(mask));
            for ((((sum, a), b), c), d) in self.0.iter_mut().zip(a).zip(b).zip(c).zip(d) {
                *sum ^= (*a & masks[0]) ^ (*b & masks[1]) ^ (*c & masks[2]) ^ (*d & masks[3]);
            }
            four.iter().for_each(|&(row, mask)| self.add_from(shared, row, mask));
        }
    }

    fn add_from(&mut self, start: usize, row: &Self, mask: u8) {
        for (sum, values) in self.0[start..].iter_mut().zip(&row.0[start..]) {
            *sum ^= *values & u8x16::splat(mask);
        }
    }
}
