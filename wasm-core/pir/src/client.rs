//! Encrypts a selection of rows, and decrypts their sum.

use crate::modulus::{LIMBS, Q, switch_modulus};
use crate::request::Request;
use crate::ring::{Poly, Ring};
use crate::simd::modular::{Shoup, garner, if_negative, reduce_once};
use crate::simd::portable::Portable;
use crate::{BODY_BITS, Crs, MASK_BITS, SELECTOR_BITS, SYMBOL_BITS, bits, sampling};
use rand_core::RngCore;
use wide::u32x4;
use zeroize::Zeroizing;

/// The scaling factor Δ, which encodes a one in the selector.
pub const DELTA: u64 = Q >> SYMBOL_BITS;

/// An RLWE secret, as slots. Two queries under one secret reveal both selections, so a secret can
/// only be made together with its query.
pub struct Secret {
    pub(crate) slots: Zeroizing<Poly>,
    quotients: Zeroizing<Poly>,
}

pub fn query(
    crs: &Crs,
    rows: usize,
    wanted: &[usize],
    rng: &mut impl RngCore,
) -> (Secret, Request) {
    let ring = &crs.ring;
    let slots = Zeroizing::new(ring.slots_of(&sampling::ternary(rng, ring.degree)));
    let quotients = Zeroizing::new(ring.build(|n, slot| LIMBS[n].quotient(slots[n][slot])));
    let secret = Secret { slots, quotients };
    let keys = [(0, 1), (1, ring.degree / 2)]
        .map(|(key, by)| secret.switching_key(ring, &crs.key_masks[key], by, rng));

    // Δ is added before rounding: rounded values are not quite uniform, so a later shift would show.
    let exact = secret.encrypt_selector(crs, rows, wanted, rng);
    let selector = exact.iter().map(|&value| switch_modulus(value, SELECTOR_BITS));
    (secret, Request { keys, selector: selector.collect() })
}

pub fn response_length(degree: usize) -> usize {
    bits::length(degree, MASK_BITS + BODY_BITS)
}

impl Secret {
    /// A key-switching key: it encrypts an automorphic image of the secret, times the second prime.
    fn switching_key(&self, ring: &Ring, mask: &Poly, by: usize, rng: &mut impl RngCore) -> Poly {
        let errors = Zeroizing::new(ring.slots_of(&sampling::errors(rng, ring.degree)));
        ring.build(|number, slot| {
            let (limb, secret) = (LIMBS[number], &self.slots[number]);
            let message =
                limb.mul(limb.reduce(LIMBS[1].prime.into()), secret[ring.permute(slot, by)]);
            limb.sub(
                limb.add(errors[number][slot], message),
                limb.mul(mask[number][slot], secret[slot]),
            )
        })
    }

    pub(crate) fn encrypt_selector(
        &self,
        crs: &Crs,
        rows: usize,
        wanted: &[usize],
        rng: &mut impl RngCore,
    ) -> Zeroizing<Vec<u64>> {
        let degree = crs.ring.degree;
        let mut selector = Zeroizing::new(Vec::with_capacity(rows.next_multiple_of(degree)));
        for block in 0..rows.div_ceil(degree) {
            let product = self.times(&crs.ring, crs.selector_mask(block).clone());
            for (at, &errors) in fours(&sampling::errors(rng, degree)).iter().enumerate() {
                let here = u32x4::splat(selector.len() as u32) + u32x4::from_array([0, 1, 2, 3]);
                let matches = wanted.iter().map(|&row| here.simd_eq(u32x4::splat(row as u32)));
                let is_wanted = matches.fold(u32x4::ZERO, |any, matched| any | matched);
                let [first, second] = [0, 1].map(|n| {
                    let [prime, delta] =
                        [LIMBS[n].prime, (DELTA % u64::from(LIMBS[n].prime)) as u32]
                            .map(u32x4::splat);
                    let errors =
                        reduce_once(u32x4::from(errors.map(i32::cast_unsigned)) + prime, prime);
                    let message = reduce_once(errors + (is_wanted & delta), prime);
                    reduce_once(message + prime - u32x4::from(fours(&product[n])[at]), prime)
                });
                let (rests, steps) =
                    (second.to_array(), garner(Portable, first, second).to_array());
                selector.extend([0, 1, 2, 3].map(|lane| {
                    u64::from(rests[lane]) + u64::from(LIMBS[1].prime) * u64::from(steps[lane])
                }));
            }
        }
        selector.truncate(rows);
        selector
    }

    /// Multiplies the secret by the polynomial that has these slots, and returns coefficients.
    pub(crate) fn times(&self, ring: &Ring, slots: Poly) -> Zeroizing<Poly> {
        let (mut product, mut scratch) =
            (Zeroizing::new(slots), Zeroizing::new(vec![0; ring.degree]));
        for (n, product) in product.iter_mut().enumerate() {
            let prime = u32x4::splat(LIMBS[n].prime);
            let secret = fours(&self.slots[n]).iter().zip(fours(&self.quotients[n]));
            for (four, (&values, &quotients)) in fours_mut(product).iter_mut().zip(secret) {
                let factors = Shoup { value: u32x4::from(values), quotient: quotients.into() };
                *four = reduce_once(factors.times((*four).into(), prime), prime).to_array();
            }
            ring.ntts[n].to_coefficients(Portable, product, &mut scratch);
        }
        product
    }

    /// Decrypts one segment without rounding: each symbol is in the top bits, above its noise.
    pub(crate) fn phases(&self, ring: &Ring, mut bytes: &[u8]) -> Vec<u32> {
        let mask = bits::unpack(&mut bytes, ring.degree, MASK_BITS);
        let mut phases = bits::unpack(&mut bytes, ring.degree, BODY_BITS);
        let product = self.times(ring, ring.ntts.each_ref().map(|it| it.slots(mask.clone())));
        let [first, second] = LIMBS.map(|limb| u32x4::splat(limb.prime));
        let residues = fours(&product[0]).iter().zip(fours(&product[1]));
        for (phase, (&x, &y)) in fours_mut(&mut phases).iter_mut().zip(residues) {
            // The product is far smaller than q, so this is its true value as an integer.
            let steps = garner(Portable, x.into(), y.into());
            let value = u32x4::from(y) + second * (steps - if_negative(steps, first, first));
            let body = u32x4::from(*phase) << (MASK_BITS - BODY_BITS);
            *phase = ((value + body) & u32x4::splat((1 << MASK_BITS) - 1)).to_array();
        }
        phases
    }

    /// The symbols of a response, one segment after another.
    pub fn decrypt(self, ring: &Ring, response: &[u8]) -> Vec<u32> {
        const NOISE_BITS: u32 = MASK_BITS - SYMBOL_BITS;
        let round = |phase| ((phase + (1 << (NOISE_BITS - 1))) % (1 << MASK_BITS)) >> NOISE_BITS;
        let mut symbols = Vec::new();
        for segment in response.chunks(response_length(ring.degree)) {
            symbols.extend(self.phases(ring, segment).into_iter().map(round));
        }
        symbols
    }
}

fn fours<Number>(numbers: &[Number]) -> &[[Number; 4]] {
    numbers.as_chunks().0
}

fn fours_mut<Number>(numbers: &mut [Number]) -> &mut [[Number; 4]] {
    numbers.as_chunks_mut().0
}
