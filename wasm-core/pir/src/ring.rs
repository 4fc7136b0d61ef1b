//! Polynomials modulo X^n + 1, and their *slots*: their values at the odd powers of a root of unity.
//!
//! Slot u of the first half is at the exponent 5^u, and of the second half at its negative. In that
//! order a product is taken slot by slot, and an automorphism of the ring only permutes the slots:
//! it rotates the halves or swaps them.

use crate::modulus::{LIMBS, Limb};
use crate::ntt::Ntt;
use crate::simd::{Shoup, fours, fours_mut, reduce_once};
use wide::u32x4;

/// Coefficients or slots, in each limb.
pub type Poly = [Vec<u32>; 2];

pub struct Ring {
    pub degree: usize,
    pub ntts: [Ntt; 2],
}

impl Ring {
    pub fn new(degree: usize) -> Self {
        Self { degree, ntts: LIMBS.map(|limb| Ntt::new(limb, degree)) }
    }

    /// The slot whose exponent is the product of those of `slot` and `by`.
    #[inline(always)]
    pub fn permute(&self, slot: usize, by: usize) -> usize {
        let half = self.degree / 2;
        ((slot ^ by) & half) | ((slot + by) & (half - 1))
    }

    /// The automorphism that undoes `by`.
    #[inline(always)]
    pub fn inverse(&self, by: usize) -> usize {
        let half = self.degree / 2;
        (by & half) | (by.wrapping_neg() & (half - 1))
    }

    /// The slots of a polynomial with small coefficients.
    pub fn slots_of(&self, coefficients: &[i32]) -> Poly {
        self.ntts
            .each_ref()
            .map(|ntt| ntt.slots(coefficients.iter().map(|&value| ntt.limb.lift(value)).collect()))
    }

    pub fn coefficients_of(&self, slots: &Poly) -> Poly {
        [0, 1].map(|limb| self.ntts[limb].coefficients(slots[limb].clone()))
    }

    /// A polynomial from a function of limb number and position.
    pub fn build(&self, value: impl Fn(usize, usize) -> u32) -> Poly {
        [0, 1].map(|limb| (0..self.degree).map(|position| value(limb, position)).collect())
    }
}

/// Slots with each half written twice, so that an automorphism is only an offset.
pub struct Permutable(Vec<u32>);

impl Permutable {
    pub fn new(slots: &[u32]) -> Self {
        let (first, second) = slots.split_at(slots.len() / 2);
        Self([first, first, second, second].concat())
    }

    /// One half of the automorphism that raises X to the exponent of slot `by`.
    #[inline(always)]
    pub fn half(&self, which: usize, by: usize) -> &[u32] {
        let half = self.0.len() / 4;
        &self.0[(which ^ (by / half)) * 2 * half + by % half..][..half]
    }
}

/// Public slots in one limb, with the Shoup quotients for repeated multiplication.
pub struct Multiplier {
    limb: Limb,
    values: Permutable,
    quotients: Permutable,
}

impl Multiplier {
    pub fn new(limb: Limb, slots: &[u32]) -> Self {
        let quotients: Vec<_> = slots.iter().map(|&slot| limb.quotient(slot)).collect();
        Self { limb, values: Permutable::new(slots), quotients: Permutable::new(&quotients) }
    }

    /// Applies the automorphism `by` to these slots, multiplies by `slots`, and adds to `sums`.
    #[inline(never)]
    pub fn add_product(&self, by: usize, slots: &[u32], sums: &mut [u32]) {
        let (prime, half) = (u32x4::splat(self.limb.prime), slots.len() / 2);
        for (which, (sums, slots)) in sums.chunks_mut(half).zip(slots.chunks(half)).enumerate() {
            let [values, quotients] =
                [&self.values, &self.quotients].map(|permutable| fours(permutable.half(which, by)));
            let terms = fours(slots).iter().zip(values.iter().zip(quotients));
            for (sum, (&slots, (&values, &quotients))) in fours_mut(sums).iter_mut().zip(terms) {
                let factors = Shoup { values: values.into(), quotients: quotients.into() };
                let product = reduce_once(factors.times(slots.into(), prime), prime);
                *sum = reduce_once(u32x4::from_array(*sum) + product, prime).to_array();
            }
        }
    }
}
