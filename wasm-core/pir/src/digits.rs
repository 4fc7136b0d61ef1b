//! One limb of a packing's gadget digits, laid out to be multiplied by a client's key.
//!
//! This is most of a query's work. The quickest multiplication that every instruction set has is a
//! dot product of 16-bit numbers, so residues are split at a bit b: with key k and digit l + 2^b h,
//! the product is l × k + h × (2^b k), and each part of those two factors takes one dot product.

use crate::matrix::{Line, Lines, Matrix, WIDTH};
use crate::modulus::Limb;
use crate::packed::{Packed, Stored};
use crate::simd::modular::{Shoup, if_negative};
use crate::simd::portable::Portable;
use crate::simd::{Simd, Vector};

/// The lines that stay in the nearest cache while each key takes its turn.
const BLOCK: usize = 128;

/// Row j has, for each slot of the result, the digit that multiplies slot j of the key.
pub struct Digits {
    limb: Limb,
    matrix: Packed,
}

/// For each slot, the low parts of k and 2^b k in one word, and their high parts in another.
pub struct SplitKey(Vec<[u32; 2]>);

/// The bit b.
fn low_bits(limb: Limb) -> u32 {
    limb.bits / 2
}

/// How many dot products of parts fit in a word: one is below 2^31 / 74 in the first limb, and
/// 2^31 / 18 in the second.
fn terms_per_carry(limb: Limb) -> usize {
    if limb.bits <= 26 { 64 } else { 16 }
}

impl SplitKey {
    pub fn new(limb: Limb, slots: &[u32]) -> Self {
        let mut plain = slots.to_vec();
        let mut shifted: Vec<_> = slots.iter().map(|&k| limb.mul(k, 1 << low_bits(limb))).collect();
        split_all(Portable, limb, &mut plain);
        split_all(Portable, limb, &mut shifted);
        let words = |(a, b): (u32, u32)| [a & 0xffff | b << 16, a >> 16 | b & 0xffff_0000];
        Self(plain.into_iter().zip(shifted).map(words).collect())
    }
}

/// The sums of one key's low and high parts, for one panel. Each is too long for a word, so it is
/// kept in two: its bottom 16 bits, and the rest.
type Totals = [[Line; 2]; 2];

impl Digits {
    pub fn new<S: Simd>(simd: S, limb: Limb, mut matrix: Matrix) -> Self {
        matrix.panels_mut().for_each(|panel| split_all(simd, limb, panel.as_flattened_mut()));
        Self { limb, matrix: Packed::new(simd, matrix) }
    }

    /// For each key, the slots of the sum over automorphisms of the digit times the key's image.
    /// The digits are read from memory once for all keys.
    pub fn times<S: Simd>(&self, simd: S, keys: &[&SplitKey]) -> Vec<Vec<u32>> {
        let mut products = vec![Vec::new(); keys.len()];
        let mut room = Lines::new(BLOCK * WIDTH, 1);
        let room = room.first_mut().as_chunks_mut().0;
        for panel in self.matrix.panels(BLOCK) {
            let mut totals = vec![Totals::default(); keys.len()];
            multiply_panel(simd, panel, room, terms_per_carry(self.limb), keys, &mut totals);
            for (totals, slots) in totals.iter().zip(&mut products) {
                slots.extend(residues(simd, self.limb, totals));
            }
        }
        products
    }
}

fn multiply_panel<'a, S: Simd>(
    simd: S,
    panel: impl Iterator<Item = Stored<'a>>,
    room: &mut [Line],
    terms: usize,
    keys: &[&SplitKey],
    totals: &mut [Totals],
) {
    simd.run(
        #[inline(always)]
        || {
            // Each group's sums take eight registers.
            let group = S::LANES / 4;
            let whole = keys.len() - keys.len() % group;
            // Each pass over a block fetches its share of the next, which keeps memory evenly busy.
            let stride = WIDTH.div_ceil((whole / group + keys.len() - whole).max(1));
            for (first, stored) in (0..).step_by(BLOCK).zip(panel) {
                let (lines, stored) = (stored.read(simd, room), stored.0.as_flattened());
                let mut block = Block { first, lines, terms, stored, ahead: stored.len(), stride };
                for at in (0..whole).step_by(group) {
                    let (keys, totals) = (&keys[at..], &mut totals[at..]);
                    match group {
                        1 => block.multiply::<S, 1, 4>(simd, keys, totals),
                        2 => block.multiply::<S, 2, 2>(simd, keys, totals),
                        _ => block.multiply::<S, 4, 1>(simd, keys, totals),
                    }
                }
                for at in whole..keys.len() {
                    let (keys, totals) = (&keys[at..], &mut totals[at..]);
                    match group {
                        2 => block.multiply::<S, 1, 2>(simd, keys, totals),
                        _ => block.multiply::<S, 1, 1>(simd, keys, totals),
                    }
                }
            }
        },
    );
}

/// Some rows of a panel.
struct Block<'a> {
    first: usize,
    lines: &'a [Line],
    /// The rows between two carries.
    terms: usize,
    stored: &'a [u32],
    /// The word to fetch next, counted from `stored`, and how far that moves with each row.
    ahead: usize,
    stride: usize,
}

impl Block<'_> {
    /// For the first `KEYS` keys, which share the loads of the digits. A line is `VECTORS` vectors.
    #[inline(always)]
    fn multiply<S: Simd, const KEYS: usize, const VECTORS: usize>(
        &mut self,
        simd: S,
        keys: &[&SplitKey],
        totals: &mut [Totals],
    ) {
        let totals = &mut totals[..KEYS];
        let mut sums = [[[simd.splat(0); VECTORS]; 2]; KEYS];
        for (sums, [bottoms, _]) in sums.as_flattened_mut().iter_mut().zip(totals.as_flattened()) {
            *sums = std::array::from_fn(|at| simd.load(&bottoms[at * S::LANES..]));
        }
        let length = self.lines.len();
        let keys: [_; KEYS] = std::array::from_fn(|it| &keys[it].0[self.first..][..length]);
        for start in (0..length).step_by(self.terms) {
            for row in start..length.min(start + self.terms) {
                simd.prefetch(self.stored, self.ahead);
                self.ahead += self.stride;
                let line = &self.lines[row];
                for (sums, key) in sums.iter_mut().zip(keys) {
                    // By reference, so that each part is spread straight from memory.
                    for (sums, &part) in sums.iter_mut().zip(&key[row]) {
                        for (at, sum) in sums.iter_mut().enumerate() {
                            *sum = *sum + simd.load(&line[at * S::LANES..]).dot(simd.splat(part));
                        }
                    }
                }
            }
            for (sums, [_, tops]) in
                sums.as_flattened_mut().iter_mut().zip(totals.as_flattened_mut())
            {
                for (sum, tops) in sums.iter_mut().zip(tops.chunks_exact_mut(S::LANES)) {
                    (simd.load(tops) + sum.shift_right(16)).store(tops);
                    *sum = *sum & simd.splat(0xffff);
                }
            }
        }
        for (sums, [bottoms, _]) in sums.as_flattened().iter().zip(totals.as_flattened_mut()) {
            for (sum, bottoms) in sums.iter().zip(bottoms.chunks_exact_mut(S::LANES)) {
                sum.store(bottoms);
            }
        }
    }
}

fn residues<S: Simd>(simd: S, limb: Limb, totals: &Totals) -> Line {
    simd.run(
        #[inline(always)]
        || {
            let (prime, mut line) = (simd.splat(limb.prime), [0; WIDTH]);
            for ([bottoms, tops], scale) in totals.iter().zip([1, 1 << low_bits(limb)]) {
                let top_scale = Shoup::new(limb, limb.mul(scale, 1 << 16)).splat(simd);
                let scale = Shoup::new(limb, scale).splat(simd);
                for at in (0..WIDTH).step_by(S::LANES) {
                    let tops = simd.load(&tops[at..]);
                    let bottoms = simd.load(&bottoms[at..]);
                    // The tops have a sign, and are far smaller than the prime.
                    let sum = top_scale.add_times(tops + prime, simd.load(&line[at..]), prime);
                    scale.add_times(bottoms, sum, prime).store(&mut line[at..]);
                }
            }
            line
        },
    )
}

/// Replaces each residue by the low and high parts of its representative nearest zero.
fn split_all<S: Simd>(simd: S, limb: Limb, residues: &mut [u32]) {
    simd.run(
        #[inline(always)]
        || {
            let (prime, bits) = (simd.splat(limb.prime), low_bits(limb));
            for words in residues.chunks_exact_mut(S::LANES) {
                let value = simd.load(words) - if_negative(simd.load(words), prime, prime);
                let low = value.shift_left(32 - bits).shift_right(32 - bits);
                ((low & simd.splat(0xffff)) + (value - low).shift_left(16 - bits)).store(words);
            }
        },
    );
}
