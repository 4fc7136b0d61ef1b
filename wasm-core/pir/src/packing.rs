//! Ring packing: turns a ciphertext under n automorphic images of a secret into one under the secret.
//!
//! Key switching with the client's first key moves each image onto its neighbour, until one is left
//! in each half, and the second key joins those two. Every mask along that chain follows from the
//! hint and the public randomness, so its digits are precomputed.

use crate::digits::{Digits, SplitKey};
use crate::hint::Hint;
use crate::modulus::{LIMBS, crt, switch_modulus};
use crate::request::Request;
use crate::ring::{Multiplier, Poly, Ring};
use crate::simd::{fours_mut, garner, if_negative};
use crate::{Crs, MASK_BITS, SELECTOR_BITS};
use wide::u32x4;

pub struct Packing {
    /// The digits that multiply the first key. They are zero for the first image of either half.
    step_digits: [Digits; 2],
    /// The digit that multiplies the second key.
    join_digit: Poly,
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
        let steps = (1..degree).rev().filter(|&image| image != half).map(|it| (it, it - 1, 0));
        for (image, onto, key) in steps.chain([(half, 0, 1)]) {
            let [(below_first, first), (below_second, second)] =
                images.each_mut().map(|slots| slots.split_at_mut(image * degree));
            let mut digit = [&mut first[..degree], &mut second[..degree]];
            to_digit(ring, &mut digit, &mut scratch);
            for (number, below) in [below_first, below_second].into_iter().enumerate() {
                let sums = &mut below[onto * degree..][..degree];
                key_masks[key][number].add_product(onto, digit[number], sums);
            }
        }

        let [mask, join_digit] = [0, half].map(|image| {
            images.each_mut().map(|slots| {
                slots[image * degree..][..degree].iter_mut().map(std::mem::take).collect()
            })
        });
        let [first, second] = images;
        let step_digits =
            [Digits::new(LIMBS[0], degree, first), Digits::new(LIMBS[1], degree, second)];
        Self { step_digits, join_digit, mask: switched(ring, &mask, MASK_BITS) }
    }

    /// What each client's keys add to the result of its scan.
    pub fn corrections(&self, ring: &Ring, queries: &[Query]) -> Vec<Vec<u32>> {
        let steps = [0, 1].map(|number| {
            let keys: Vec<_> = queries.iter().map(|query| &query.step[number]).collect();
            self.step_digits[number].times(&keys)
        });
        let correction = |(index, query): (usize, &Query)| {
            let sum = ring.build(|number, slot| {
                let join =
                    LIMBS[number].mul(self.join_digit[number][slot], query.join[number][slot]);
                LIMBS[number].add(steps[number][index][slot], join)
            });
            switched(ring, &sum, SELECTOR_BITS)
        };
        queries.iter().enumerate().map(correction).collect()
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

/// Approximate gadget decomposition with one digit: divides a mask by the second prime and rounds.
/// The remainder becomes noise.
#[inline(never)]
fn to_digit(ring: &Ring, mask: &mut [&mut [u32]; 2], scratch: &mut [u32]) {
    for (ntt, values) in ring.ntts.iter().zip(mask.iter_mut()) {
        ntt.to_coefficients(values, scratch);
    }
    let [first, second] = LIMBS.map(|limb| u32x4::splat(limb.prime));
    let [in_first, in_second] = mask;
    for (x, y) in fours_mut(in_first).iter_mut().zip(fours_mut(in_second)) {
        let remainder = u32x4::from_array(*y) - if_negative((*y).into(), second, second);
        let digit = garner((*x).into(), remainder);
        *x = digit.to_array();
        *y = (digit + if_negative(digit, first, second - first)).to_array();
    }
    for (ntt, values) in ring.ntts.iter().zip(mask) {
        ntt.to_slots(values, scratch);
    }
}

fn switched(ring: &Ring, slots: &Poly, bits: u32) -> Vec<u32> {
    let [first, second] = ring.coefficients_of(slots);
    first.into_iter().zip(second).map(|(x, y)| switch_modulus(crt([x, y]), bits)).collect()
}
