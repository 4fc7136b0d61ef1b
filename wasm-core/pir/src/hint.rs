//! The hint: what the selector's public masks contribute to a scan of one segment.
//!
//! The scan's result is a ciphertext under all n automorphic images of the client's secret. Row g of
//! the hint is the mask that goes with image g. It is linear in the data, so it can be kept up to
//! date exactly, row by row.

use crate::Crs;
use crate::modulus::Limb;
use crate::ring::{Multiplier, Ring};
use crate::rows::{Rows, TILE};

/// n rows of n slots, in each limb.
#[derive(Clone, PartialEq)]
pub struct Hint(pub [Vec<u32>; 2]);

impl Hint {
    /// The hint of a table of zeros.
    pub fn zero(degree: usize) -> Self {
        Self([(); 2].map(|()| vec![0; degree * degree]))
    }

    /// Equal to adding every row by [`Hint::update`], but computed by an NTT along each axis.
    pub fn of(crs: &Crs, rows: &Rows) -> Self {
        Self([0, 1].map(|limb| along_rows(crs, limb, &along_columns(crs, limb, rows))))
    }

    /// `change` is the new row less the old, as integers: reducing it would make the hint drift.
    pub fn update(&mut self, crs: &Crs, row: usize, change: &[i16]) {
        let (ring, degree) = (&crs.ring, crs.ring.degree);
        let change = ring.slots_of(&change.iter().map(|&it| it.into()).collect::<Vec<_>>());
        for (number, ntt) in ring.ntts.iter().enumerate() {
            let (limb, mask) = (ntt.limb, &crs.selector_mask(row / degree)[number]);
            let weight = |(&slot, &exponent): (&u32, &usize)| {
                let shift = ntt.powers[(row % degree) * (2 * degree - exponent) % (2 * degree)];
                limb.mul(limb.mul(slot, ntt.degree_inverse), shift)
            };
            let weights: Vec<_> = mask.iter().zip(&ntt.exponents).map(weight).collect();
            let weights = Multiplier::new(limb, &weights);
            for (image, slots) in self.0[number].chunks_exact_mut(degree).enumerate() {
                weights.add_product(image, &change[number], slots);
            }
        }
    }
}

/// For each column, its slots times the mask with its halves swapped, summed over blocks of n rows.
fn along_columns(crs: &Crs, number: usize, rows: &Rows) -> Vec<u32> {
    let (degree, ntt) = (crs.ring.degree, &crs.ring.ntts[number]);
    let limb = ntt.limb;
    let mut by_column = vec![0; degree * degree];
    let (mut tile, mut slots, mut scratch) =
        (vec![[0; TILE]; degree], vec![0; degree], vec![0; degree]);

    for block in 0..rows.end().div_ceil(degree) {
        let mask = crs.selector_mask(block)[number].iter();
        let mask: Vec<_> = mask.map(|&slot| limb.mul(slot, ntt.degree_inverse)).collect();
        let mask = Multiplier::new(limb, &mask);
        for (first, sums) in (0..).step_by(TILE).zip(by_column.chunks_exact_mut(TILE * degree)) {
            rows.read_tile(block * degree, first, &mut tile);
            for (column, sums) in sums.chunks_exact_mut(degree).enumerate() {
                lift_column(limb, &tile, column, &mut slots);
                ntt.to_slots(&mut slots, &mut scratch);
                mask.add_product(degree / 2, &slots, sums);
            }
        }
    }
    by_column
}

#[inline(never)]
fn lift_column(limb: Limb, tile: &[[i16; TILE]], column: usize, residues: &mut [u32]) {
    for (residue, symbols) in residues.iter_mut().zip(tile) {
        *residue = limb.lift(symbols[column].into());
    }
}

fn along_rows(crs: &Crs, number: usize, by_column: &[u32]) -> Vec<u32> {
    let mut hint = vec![0; by_column.len()];
    for first in (0..crs.ring.degree).step_by(TILE) {
        finish_tile(&crs.ring, number, by_column, first, &mut hint);
    }
    hint
}

/// Transforms [`TILE`] lines of the other axis, and stores each result under its image.
#[inline(never)]
fn finish_tile(ring: &Ring, number: usize, by_column: &[u32], first: usize, hint: &mut [u32]) {
    let degree = ring.degree;
    // Padded, or all the lines would map to the same cache sets.
    let stride = degree + 2 * TILE;
    let (mut lines, mut scratch) = (vec![0; TILE * stride], vec![0; degree]);
    for (column, sums) in by_column.chunks_exact(degree).enumerate() {
        for (line, &sum) in sums[first..first + TILE].iter().enumerate() {
            lines[line * stride + column] = sum;
        }
    }
    for line in lines.chunks_exact_mut(stride) {
        ring.ntts[number].to_slots(&mut line[..degree], &mut scratch);
    }
    for (image, slots) in hint.chunks_exact_mut(degree).enumerate() {
        let back = ring.inverse(image) ^ (degree / 2);
        for line in 0..TILE {
            let slot = ring.permute(first + line, back);
            slots[slot] = lines[line * stride + slot];
        }
    }
}
