//! One limb of a packing's gadget digits, laid out to be multiplied by a client's key.
//!
//! This is most of a query's work. WebAssembly multiplies 16-bit numbers four times as fast as
//! 32-bit ones, so residues are split at bit 14: with key k and digit l + 2^14 h, the product is
//! l × k + h × (2^14 k), and each part of those two factors takes one dot product.

use crate::modulus::Limb;
use crate::rows::TILE;
use crate::simd::{Four, fours};
use wide::bytemuck::cast;
use wide::{i16x8, i32x4};

const LOW_BITS: u32 = 14;
/// A dot product of parts is below 2^31 / 18.
const TERMS_PER_CARRY: usize = 16;
const SLOTS_PER_PASS: usize = 4;

/// A square matrix. For each slot of the result it has the digit that multiplies each slot of the
/// key, as two signed 16-bit parts.
pub struct Digits {
    limb: Limb,
    degree: usize,
    by_slot: Vec<u32>,
}

/// The low parts of k and 2^14 k side by side, and the same for their high parts.
pub struct SplitKey(Vec<[i16x8; 2]>);

impl SplitKey {
    pub fn new(limb: Limb, slots: &[u32]) -> Self {
        let parts_of = |slots: &Four| {
            let parts = slots.map(|k| [k, limb.mul(k, 1 << LOW_BITS)].map(|k| split(limb, k)));
            [0, 1].map(|it| cast(parts.map(|[plain, shifted]| join([plain[it], shifted[it]]))))
        };
        Self(fours(slots).iter().map(parts_of).collect())
    }
}

impl Digits {
    /// Takes the slots of one image after another, and transposes them in place.
    pub fn new(limb: Limb, degree: usize, mut values: Vec<u32>) -> Self {
        for top in (0..degree).step_by(TILE) {
            for left in (top..degree).step_by(TILE) {
                swap_tiles(&mut values, degree, top, left);
            }
        }
        // Permuting the digits now saves permuting the key for every slot of every query.
        let half = degree / 2;
        for (slot, digits) in values.chunks_exact_mut(degree).enumerate() {
            digits.rotate_right(slot & half);
            digits.chunks_exact_mut(half).for_each(|digits| digits.rotate_right(slot % half));
            split_all(limb, digits);
        }
        Self { limb, degree, by_slot: values }
    }

    /// For each key, the slots of the sum over automorphisms of the digit times the key's image.
    /// The digits are read from memory once for all keys.
    pub fn times(&self, keys: &[&SplitKey]) -> Vec<Vec<u32>> {
        let (degree, passes) = (self.degree, self.degree / SLOTS_PER_PASS);
        let mut products = vec![vec![0; degree]; keys.len()];
        for pass in 0..passes {
            // Far apart, since memory is fastest when it is read in a few long runs.
            let chosen: [_; SLOTS_PER_PASS] = std::array::from_fn(|it| it * passes + pass);
            let rows = chosen.map(|slot| fours(&self.by_slot[slot * degree..]));
            for (key, slots) in keys.iter().zip(&mut products) {
                for (slot, sum) in chosen.into_iter().zip(dot(rows, &key.0)) {
                    slots[slot] = sum.rem_euclid(self.limb.prime.into()) as u32;
                }
            }
        }
        products
    }
}

/// The dot products of several rows, which share the loads of the key.
#[inline(never)]
fn dot(rows: [&[Four]; SLOTS_PER_PASS], key: &[[i16x8; 2]]) -> [i64; SLOTS_PER_PASS] {
    let rows = rows.map(|row| &row[..key.len()]);
    let mut totals = [[[i32x4::ZERO; 2]; 2]; SLOTS_PER_PASS];
    for start in (0..key.len()).step_by(TERMS_PER_CARRY) {
        let mut sums = [[i32x4::ZERO; 2]; SLOTS_PER_PASS];
        for position in start..key.len().min(start + TERMS_PER_CARRY) {
            let [low, high] = key[position];
            for (sums, row) in sums.iter_mut().zip(rows) {
                let digits: i16x8 = cast(row[position]);
                *sums = [sums[0] + digits.dot(low), sums[1] + digits.dot(high)];
            }
        }
        for ([bottom, top], &sum) in totals.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
            (*bottom, *top) = (*bottom + (sum & i32x4::splat(0xffff)), *top + (sum >> 16));
        }
    }
    let whole = |[bottom, top]: [i32x4; 2]| {
        i64::from(bottom.reduce_add()) + (i64::from(top.reduce_add()) << 16)
    };
    totals.map(|[low, high]| whole(low) + (whole(high) << LOW_BITS))
}

/// Transposes a tile and its mirror image. Rows whose length is a power of two conflict in the
/// cache, so each is visited only once to read and once to write.
#[inline(never)]
fn swap_tiles(values: &mut [u32], degree: usize, top: usize, left: usize) {
    let corners = [top * degree + left, left * degree + top];
    let [above, below]: [[[u32; TILE]; TILE]; 2] = corners
        .map(|corner| std::array::from_fn(|row| values[corner + row * degree..].as_chunks().0[0]));
    for (corner, tile) in corners.into_iter().zip([&below, &above]) {
        for row in 0..TILE {
            let mirrored: [u32; TILE] = std::array::from_fn(|column| tile[column][row]);
            values[corner + row * degree..][..TILE].copy_from_slice(&mirrored);
        }
    }
}

#[inline(never)]
fn split_all(limb: Limb, residues: &mut [u32]) {
    residues.iter_mut().for_each(|residue| *residue = join(split(limb, *residue)));
}

/// The low and high parts of the representative nearest zero.
#[inline(always)]
fn split(limb: Limb, residue: u32) -> [i32; 2] {
    let value =
        residue.wrapping_sub(limb.prime * u32::from(residue > limb.prime / 2)).cast_signed();
    let low = value << (32 - LOW_BITS) >> (32 - LOW_BITS);
    [low, (value - low) >> LOW_BITS]
}

#[inline(always)]
fn join([first, second]: [i32; 2]) -> u32 {
    (first & 0xffff | second << 16).cast_unsigned()
}
