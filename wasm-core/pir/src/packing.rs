//! Ring packing: turns a ciphertext under n automorphic images of a secret into one under the secret.
//!
//! Key switching with the client's first key moves each image onto its neighbour, until one is left
//! in each half, and the second key joins those two. Every mask along that chain follows from the
//! hint and the public randomness, so its digits are precomputed.

use crate::digits::{Digits, SplitKey};
use crate::hint::hint;
use crate::matrix::{Lines, Matrix, WIDTH, shear};
use crate::modulus::{LIMBS, crt, switch_modulus};
use crate::request::Request;
use crate::ring::{Multiplier, Poly, Ring};
use crate::rows::Rows;
use crate::simd::modular::{garner, if_negative};
use crate::simd::{Simd, Vector};
use crate::{Crs, MASK_BITS, SELECTOR_BITS, bits};

pub struct Packing {
    /// The digits that multiply the first key. They are zero for the first image of either half.
    step_digits: [Digits; 2],
    /// The digit that multiplies the second key.
    join_digit: [Multiplier; 2],
    /// The mask of every response, as it is sent.
    pub mask: Vec<u8>,
}

impl Packing {
    /// The digits take the place of the hint, image by image.
    pub fn of<S: Simd>(simd: S, crs: &Crs, rows: &Rows) -> Self {
        let ring = &crs.ring;
        let (first, second) = rayon::join(|| hint(simd, crs, 0, rows), || hint(simd, crs, 1, rows));
        let mut images = [first, second];
        let [step_mask, join_mask] = crs.key_masks.each_ref().map(multipliers);

        images.iter_mut().flat_map(Matrix::panels_mut).for_each(|it| shear::<S, false>(simd, it));
        let [mut mask, mut join_digit] =
            [0, ring.degree / 2].map(|end| switch_half(simd, ring, &step_mask, &mut images, end));
        images.iter_mut().flat_map(Matrix::panels_mut).for_each(|it| shear::<S, true>(simd, it));

        let digit = join_digit.each_mut().map(Vec::as_mut_slice);
        to_digit(simd, ring, digit, &mut vec![0; ring.degree]);
        for (number, sums) in mask.iter_mut().enumerate() {
            join_mask[number].add_product(simd, 0, &join_digit[number], sums);
        }
        let mut mask_bytes = Vec::new();
        bits::pack(switched(simd, ring, mask, MASK_BITS), MASK_BITS, &mut mask_bytes);
        let [first, second] = images;
        Self {
            step_digits: [Digits::new(simd, LIMBS[0], first), Digits::new(simd, LIMBS[1], second)],
            join_digit: multipliers(&join_digit),
            mask: mask_bytes,
        }
    }

    /// What each client's keys add to the result of its scan.
    pub fn corrections<S: Simd>(&self, simd: S, ring: &Ring, queries: &[Query]) -> Vec<Vec<u32>> {
        let in_limb = |number: usize| {
            let keys: Vec<_> = queries.iter().map(|query| &query.step[number]).collect();
            let mut sums = self.step_digits[number].times(simd, &keys);
            for (sums, query) in sums.iter_mut().zip(queries) {
                self.join_digit[number].add_product(simd, 0, &query.join[number], sums);
            }
            sums
        };
        let (first, second) = rayon::join(|| in_limb(0), || in_limb(1));
        let sums = first.into_iter().zip(second);
        sums.map(|sum| switched(simd, ring, sum.into(), SELECTOR_BITS)).collect()
    }
}

/// A request, preprocessed once for all segments.
pub struct Query {
    step: [SplitKey; 2],
    join: Poly,
    pub selector: Vec<u32>,
}

impl Query {
    pub fn new(ring: &Ring, Request { keys: [step, join], selector }: Request) -> Self {
        // Each image is switched with the key's automorphism for the image below it.
        let step = ring.build(|number, slot| step[number][ring.permute(slot, ring.inverse(1))]);
        Self { step: [0, 1].map(|it| SplitKey::new(LIMBS[it], &step[it])), join, selector }
    }
}

fn multipliers(slots: &Poly) -> [Multiplier; 2] {
    [0, 1].map(|number| Multiplier::new(LIMBS[number], &slots[number]))
}

/// Switches the images of one half down onto image `end`, and takes that one's mask out. Each of the
/// others is left as its digit. The matrices are sheared, so a line holds a part of one image.
fn switch_half<S: Simd>(
    simd: S,
    ring: &Ring,
    key_mask: &[Multiplier; 2],
    images: &mut [Matrix; 2],
    end: usize,
) -> Poly {
    let degree = ring.degree;
    let mut batches = [(); 2].map(|()| Lines::new(degree, WIDTH));
    let (mut scratch, mut above) = (Lines::new(degree, 1), ring.build(|_, _| 0));
    for first in (end..end + degree / 2).step_by(WIDTH).rev() {
        let row_for = |slot: usize| ring.permute(slot, first);
        for (matrix, batch) in images.iter().zip(&mut batches) {
            matrix.read_rows(simd, row_for, batch);
        }
        let [in_first, in_second] = batches.each_mut().map(Lines::rows_mut);
        for (image, mask) in (first..first + WIDTH).zip(in_first.zip(in_second)).rev() {
            let mut mask: [_; 2] = mask.into();
            for (number, sums) in mask.iter_mut().enumerate() {
                key_mask[number].add_product(simd, image, &above[number], sums);
            }
            if image > end {
                to_digit(simd, ring, mask.each_mut().map(|it| &mut **it), scratch.first_mut());
            }
            for (slots, above) in mask.into_iter().zip(&mut above) {
                above.copy_from_slice(slots);
                if image == end {
                    slots.fill(0);
                }
            }
        }
        for (matrix, batch) in images.iter_mut().zip(&mut batches) {
            matrix.write_rows(simd, row_for, batch);
        }
    }
    above
}

/// Approximate gadget decomposition with one digit: divides a mask by the second prime and rounds.
/// The remainder becomes noise.
fn to_digit<S: Simd>(simd: S, ring: &Ring, mut mask: [&mut [u32]; 2], scratch: &mut [u32]) {
    for (ntt, values) in ring.ntts.iter().zip(&mut mask) {
        ntt.to_coefficients(simd, values, scratch);
    }
    let [in_first, in_second] = &mut mask;
    simd.run(
        #[inline(always)]
        || {
            let (first, second) = (simd.splat(LIMBS[0].prime), simd.splat(LIMBS[1].prime));
            let words = in_first.chunks_exact_mut(S::LANES);
            for (x, y) in words.zip(in_second.chunks_exact_mut(S::LANES)) {
                let remainder = simd.load(y) - if_negative(simd.load(y), second, second);
                let digit = garner(simd, simd.load(x), remainder);
                digit.store(x);
                (digit + if_negative(digit, first, second - first)).store(y);
            }
        },
    );
    for (ntt, values) in ring.ntts.iter().zip(mask) {
        ntt.to_slots(simd, values, scratch);
    }
}

fn switched<S: Simd>(simd: S, ring: &Ring, slots: Poly, bits: u32) -> Vec<u32> {
    let [first, second] = ring.coefficients_of(simd, slots);
    first.into_iter().zip(second).map(|(x, y)| switch_modulus(crt([x, y]), bits)).collect()
}
