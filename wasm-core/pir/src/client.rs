//! Encrypts a selection of rows, and decrypts their sum.

use crate::modulus::{LIMBS, Q, combine, rescale};
use crate::request::Request;
use crate::ring::{Poly, Ring};
use crate::{BODY_BITS, Crs, MASK_BITS, SELECTOR_BITS, SYMBOL_BITS, bits, sampling};
use rand_core::RngCore;
use subtle::{ConditionallySelectable, ConstantTimeEq, ConstantTimeGreater};
use zeroize::Zeroizing;

/// What a one in the selector is encoded as.
pub const DELTA: u64 = Q >> SYMBOL_BITS;

/// The slots of a secret. Two queries under one secret give both selections away, so the only way
/// to get one is together with its query.
pub struct Secret(pub(crate) Zeroizing<Poly>);

pub fn query(
    crs: &Crs,
    rows: usize,
    wanted: &[usize],
    rng: &mut impl RngCore,
) -> (Secret, Request) {
    let ring = &crs.ring;
    let secret = Secret(Zeroizing::new(ring.slots_of(&sampling::ternary(rng, ring.degree))));
    let keys = [(0, 1), (1, ring.degree / 2)]
        .map(|(key, by)| secret.switching_key(ring, &crs.key_masks[key], by, rng));

    let zeros = secret.encrypt_zeros(crs, rows, rng);
    let selector = zeros.iter().enumerate().map(|(row, &zero)| {
        let is_wanted =
            wanted.iter().fold(0.into(), |any: subtle::Choice, other| any | other.ct_eq(&row));
        // Added before rounding: rounded values are not quite uniform, so a later shift would show.
        let sum = zero + u64::conditional_select(&0, &DELTA, is_wanted);
        rescale(sum - u64::conditional_select(&0, &Q, sum.ct_gt(&(Q - 1))), SELECTOR_BITS)
    });
    (secret, Request { keys, selector: selector.collect() })
}

pub fn response_length(degree: usize) -> usize {
    bits::length(degree, MASK_BITS + BODY_BITS)
}

impl Secret {
    /// An encryption of the secret's own image under an automorphism, times the second prime.
    fn switching_key(&self, ring: &Ring, mask: &Poly, by: usize, rng: &mut impl RngCore) -> Poly {
        let errors = Zeroizing::new(ring.slots_of(&sampling::errors(rng, ring.degree)));
        ring.build(|number, slot| {
            let (limb, secret) = (LIMBS[number], &self.0[number]);
            let message = limb.mul(limb.reduce(LIMBS[1].prime.into()), secret[ring.turn(slot, by)]);
            limb.sub(
                limb.add(errors[number][slot], message),
                limb.mul(mask[number][slot], secret[slot]),
            )
        })
    }

    pub(crate) fn encrypt_zeros(
        &self,
        crs: &Crs,
        rows: usize,
        rng: &mut impl RngCore,
    ) -> Zeroizing<Vec<u64>> {
        let ring = &crs.ring;
        let mut zeros = Zeroizing::new(Vec::with_capacity(rows.next_multiple_of(ring.degree)));
        for block in 0..rows.div_ceil(ring.degree) {
            let product = self.times(ring, crs.selector_mask(block));
            for (position, &error) in sampling::errors(rng, ring.degree).iter().enumerate() {
                zeros.push(combine(
                    [0, 1].map(|n| LIMBS[n].sub(LIMBS[n].lift(error), product[n][position])),
                ));
            }
        }
        zeros.truncate(rows);
        zeros
    }

    /// The coefficients of the product with the polynomial that has these slots.
    pub(crate) fn times(&self, ring: &Ring, slots: &Poly) -> Zeroizing<Poly> {
        let product =
            Zeroizing::new(ring.build(|n, slot| LIMBS[n].mul(slots[n][slot], self.0[n][slot])));
        Zeroizing::new(ring.coefficients_of(&product))
    }

    /// One segment of a response: each symbol in the top bits of [`MASK_BITS`], with its noise.
    pub(crate) fn phases(&self, ring: &Ring, mut bytes: &[u8]) -> Vec<u32> {
        let mask = bits::unpack(&mut bytes, ring.degree, MASK_BITS);
        let body = bits::unpack(&mut bytes, ring.degree, BODY_BITS);
        let mask: Vec<_> = mask.into_iter().map(u32::cast_signed).collect();
        let product = self.times(ring, &ring.slots_of(&mask));
        let phase = |position: usize| {
            // The product is far smaller than q, so this is its true value as an integer.
            let residue = combine([product[0][position], product[1][position]]);
            let value =
                residue.wrapping_sub(u64::conditional_select(&0, &Q, residue.ct_gt(&(Q / 2))));
            (value as u32).wrapping_add(body[position] << (MASK_BITS - BODY_BITS))
                % (1 << MASK_BITS)
        };
        (0..ring.degree).map(phase).collect()
    }

    /// The symbols of a response, one segment after another.
    pub fn decrypt(self, ring: &Ring, response: &[u8]) -> Vec<u32> {
        const NOISE_BITS: u32 = MASK_BITS - SYMBOL_BITS;
        let phases = response
            .chunks(response_length(ring.degree))
            .flat_map(|bytes| self.phases(ring, bytes));
        phases
            .map(|phase| ((phase + (1 << (NOISE_BITS - 1))) % (1 << MASK_BITS)) >> NOISE_BITS)
            .collect()
    }
}
