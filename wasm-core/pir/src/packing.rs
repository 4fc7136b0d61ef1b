//! Turns a ciphertext under n images of a secret into one under the secret itself.
//!
//! Rotated copies of the client's first key move each image onto its neighbour, until one is left
//! in each half, and the second key joins those two. Every mask along that chain follows from the
//! hint and the public randomness, so its digits are worked out before any query comes.

use crate::hint::Hint;
use crate::lanes::{Factors, fold, fours, fours_mut};
use crate::modulus::{LIMBS, SECOND_INVERSE, combine, rescale};
use crate::ring::{Multiplier, Poly, Ring, Turnable};
use crate::{Crs, MASK_BITS, SELECTOR_BITS};
use wide::{u32x4, u64x4};

/// A sum of this many products of residues still fits in a word.
const TERMS_PER_REDUCTION: usize = 512;
const IMAGES_PER_PASS: usize = 4;

pub struct Packing {
    /// For each image, n slots in each limb. Image 0 is the secret itself, and has zeros.
    digits: [Vec<u32>; 2],
    /// The mask of every response.
    pub mask: Vec<u32>,
}

impl Packing {
    /// The digits take the place of the hint, image by image.
    pub fn of(crs: &Crs, Hint(mut images): Hint) -> Self {
        let (ring, degree) = (&crs.ring, crs.ring.degree);
        let key_masks = crs
            .key_masks
            .each_ref()
            .map(|mask| [0, 1].map(|number| Multiplier::new(LIMBS[number], &mask[number])));
        let mut scratch = vec![0; degree];

        let half = degree / 2;
        let steps = (1..degree).rev().filter(|&image| image != half).map(|it| (it, it - 1));
        for (image, onto) in steps.chain([(half, 0)]) {
            let [(below_first, first), (below_second, second)] =
                images.each_mut().map(|slots| slots.split_at_mut(image * degree));
            let mut digit = [&mut first[..degree], &mut second[..degree]];
            to_digit(ring, &mut digit, &mut scratch);
            let (key, by) = key_for(degree, image);
            for (number, below) in [below_first, below_second].into_iter().enumerate() {
                let sums = &mut below[onto * degree..][..degree];
                key_masks[key][number].add_product(by, digit[number], sums);
            }
        }

        let mask = rescaled(ring, &images.each_ref().map(|it| it[..degree].to_vec()), MASK_BITS);
        images.iter_mut().for_each(|slots| slots[..degree].fill(0));
        Self { digits: images, mask }
    }

    /// What the client's keys add to the result of the scan.
    pub fn correction(&self, ring: &Ring, keys: &[Poly; 2]) -> Vec<u32> {
        let degree = ring.degree;
        let sum_in = |number: usize| {
            let prime = u64::from(LIMBS[number].prime);
            let keys = keys.each_ref().map(|key| Turnable::new(&key[number]));
            let mut sums = vec![0u64; degree];
            for first in (0..degree).step_by(IMAGES_PER_PASS) {
                for (which, sums) in sums.chunks_exact_mut(degree / 2).enumerate() {
                    let terms = std::array::from_fn(|offset| {
                        let (image, start) = (first + offset, which * degree / 2);
                        let (key, by) = key_for(degree, image);
                        [&self.digits[number][image * degree + start..], keys[key].half(which, by)]
                    });
                    accumulate(sums, terms);
                }
                if (first + IMAGES_PER_PASS).is_multiple_of(TERMS_PER_REDUCTION.min(degree)) {
                    sums.iter_mut().for_each(|sum| *sum %= prime);
                }
            }
            sums.into_iter().map(|sum| sum as u32).collect()
        };
        rescaled(ring, &[0, 1].map(sum_in), SELECTOR_BITS)
    }
}

/// Which key moves an image on, and by which automorphism that key is turned first.
fn key_for(degree: usize, image: usize) -> (usize, usize) {
    if image == degree / 2 { (1, 0) } else { (0, image.saturating_sub(1)) }
}

fn accumulate(sums: &mut [u64], terms: [[&[u32]; 2]; IMAGES_PER_PASS]) {
    let sums = fours_mut(sums);
    let terms = terms.map(|factors| factors.map(|factor| &fours(factor)[..sums.len()]));
    for (position, sum) in sums.iter_mut().enumerate() {
        let mut total = u64x4::from_array(*sum);
        for [digits, key] in terms {
            total += u32x4::from_array(digits[position]).widening_mul(key[position].into());
        }
        *sum = total.to_array();
    }
}

/// Replaces a mask by its nearest multiple of the second prime, divided by that prime. What is
/// dropped becomes noise.
fn to_digit(ring: &Ring, mask: &mut [&mut [u32]; 2], scratch: &mut [u32]) {
    for (transform, values) in ring.transforms.iter().zip(mask.iter_mut()) {
        transform.to_coefficients(values, scratch);
    }
    let [first, second] = LIMBS.map(|limb| u32x4::splat(limb.prime));
    let inverse = Factors::new(LIMBS[0], [SECOND_INVERSE; 4]);
    let if_negative =
        |residues: u32x4, prime: u32x4, then: u32x4| (((prime >> 1u32) - residues) >> 31u32) * then;
    let [in_first, in_second] = mask;
    for (x, y) in fours_mut(in_first).iter_mut().zip(fours_mut(in_second)) {
        let remainder = u32x4::from_array(*y) - if_negative((*y).into(), second, second);
        // Four times the first prime outweighs any remainder, and keeps the difference positive.
        let multiple = u32x4::from_array(*x) + (first << 2u32) - remainder;
        let digit = fold(inverse.times(multiple, first), first);
        *x = digit.to_array();
        *y = (digit + if_negative(digit, first, second - first)).to_array();
    }
    for (transform, values) in ring.transforms.iter().zip(mask) {
        transform.to_slots(values, scratch);
    }
}

fn rescaled(ring: &Ring, slots: &Poly, bits: u32) -> Vec<u32> {
    let [first, second] = ring.coefficients_of(slots);
    first.into_iter().zip(second).map(|(x, y)| rescale(combine([x, y]), bits)).collect()
}
