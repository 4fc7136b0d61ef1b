//! Turns a ciphertext under n images of a secret into one under the secret itself.
//!
//! Rotated copies of the client's first key move each image onto its neighbour, until one is left
//! in each half, and the second key joins those two. Every mask along that chain follows from the
//! hint and the public randomness, so its digits are worked out before any query comes.

use crate::hint::Hint;
use crate::modulus::{LIMBS, SECOND_INVERSE, combine, rescale};
use crate::ring::{Poly, Ring, zip_turned};
use crate::{Crs, MASK_BITS, SELECTOR_BITS};

/// A sum of this many products of 28-bit numbers still fits in a word.
const TERMS_PER_REDUCTION: usize = 256;

pub struct Packing {
    /// For each image, n slots in each limb. Image 0 is the secret itself, and has none.
    digits: [Vec<u32>; 2],
    /// The mask of every response.
    pub mask: Vec<u32>,
}

impl Packing {
    pub fn of(crs: &Crs, hint: &Hint) -> Self {
        let (ring, degree) = (&crs.ring, crs.ring.degree);
        let span = |image: usize| image * degree..(image + 1) * degree;
        let hint_of = |image: usize| hint.0.each_ref().map(|slots| slots[span(image)].to_vec());
        let mut digits = [(); 2].map(|()| vec![0; degree * degree]);

        let mut switch = |image: usize, mask: &Poly, mut onto: Poly| {
            let (digit, (key, by)) = (digit_of(ring, mask), key_for(degree, image));
            for (number, limb) in LIMBS.into_iter().enumerate() {
                digits[number][span(image)].copy_from_slice(&digit[number]);
                let turned = ring.turned(&crs.key_masks[key][number], by);
                zip_turned(&mut onto[number], &digit[number], turned, |sum, a, b| {
                    *sum = limb.add(*sum, limb.mul(a, b));
                });
            }
            onto
        };
        let half = degree / 2;
        let [first, second] = [0, half].map(|base| {
            let images = (base + 1..base + half).rev();
            images.fold(hint_of(base + half - 1), |mask, image| {
                switch(image, &mask, hint_of(image - 1))
            })
        });
        let mask = rescaled(ring, &switch(half, &second, first), MASK_BITS);
        Self { digits, mask }
    }

    /// What the client's keys add to the result of the scan.
    pub fn correction(&self, ring: &Ring, keys: &[Poly; 2]) -> Vec<u32> {
        let degree = ring.degree;
        let sum_in = |number: usize| {
            let prime = u64::from(LIMBS[number].prime);
            let mut sums = vec![0u64; degree];
            for (image, digit) in self.digits[number].chunks_exact(degree).enumerate().skip(1) {
                let (key, by) = key_for(degree, image);
                zip_turned(&mut sums, digit, ring.turned(&keys[key][number], by), |sum, a, b| {
                    *sum = sum.wrapping_add(u64::from(a) * u64::from(b));
                });
                if image % TERMS_PER_REDUCTION == 0 {
                    sums.iter_mut().for_each(|sum| *sum %= prime);
                }
            }
            sums.into_iter().map(|sum| (sum % prime) as u32).collect()
        };
        rescaled(ring, &[0, 1].map(sum_in), SELECTOR_BITS)
    }
}

/// Which key moves an image on, and by which automorphism that key is turned first.
fn key_for(degree: usize, image: usize) -> (usize, usize) {
    if image == degree / 2 { (1, 0) } else { (0, image - 1) }
}

/// The nearest multiple of the second prime, divided by it. What is dropped becomes noise.
fn digit_of(ring: &Ring, mask: &Poly) -> Poly {
    let [first, second] = LIMBS;
    let [in_first, in_second] = ring.coefficients_of(mask);
    let digit = |(x, y): (u32, u32)| {
        // Four times the first prime outweighs any remainder, and keeps the difference positive.
        let multiple = (x + 4 * first.prime).wrapping_add_signed(-second.centre(y));
        first.centre(first.mul(first.reduce(multiple.into()), SECOND_INVERSE))
    };
    ring.slots_of(&in_first.into_iter().zip(in_second).map(digit).collect::<Vec<_>>())
}

fn rescaled(ring: &Ring, slots: &Poly, bits: u32) -> Vec<u32> {
    let [first, second] = ring.coefficients_of(slots);
    first.into_iter().zip(second).map(|(x, y)| rescale(combine([x, y]), bits)).collect()
}
