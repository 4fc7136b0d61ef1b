//! Polynomials modulo X^n + 1, and their *slots*: their values at the odd powers of a root of unity.
//!
//! Slot u of the first half is at the exponent 5^u, and of the second half at its negative. In that
//! order a product is taken slot by slot, and an automorphism of the ring only rotates the halves
//! or swaps them. We call that *turning* the slots.

use crate::modulus::{LIMBS, Limb};
use crate::ntt::Transform;
use crate::simd::{Factors, fold, fours, fours_mut};
use wide::u32x4;

/// Coefficients or slots, in each limb.
pub type Poly = [Vec<u32>; 2];

pub struct Ring {
    pub degree: usize,
    pub transforms: [Transform; 2],
}

impl Ring {
    pub fn new(degree: usize) -> Self {
        Self { degree, transforms: LIMBS.map(|limb| Transform::new(limb, degree)) }
    }

    /// The slot whose exponent is the product of those of `slot` and `by`.
    #[inline(always)]
    pub fn turn(&self, slot: usize, by: usize) -> usize {
        let half = self.degree / 2;
        ((slot ^ by) & half) | ((slot + by) & (half - 1))
    }

    /// The turn that undoes `by`.
    #[inline(always)]
    pub fn opposite(&self, by: usize) -> usize {
        let half = self.degree / 2;
        (by & half) | (by.wrapping_neg() & (half - 1))
    }

    /// The slots of a polynomial with small coefficients.
    pub fn slots_of(&self, coefficients: &[i32]) -> Poly {
        self.transforms.each_ref().map(|transform| {
            transform.slots(coefficients.iter().map(|&value| transform.limb.lift(value)).collect())
        })
    }

    pub fn coefficients_of(&self, slots: &Poly) -> Poly {
        [0, 1].map(|limb| self.transforms[limb].coefficients(slots[limb].clone()))
    }

    /// A polynomial from a function of limb number and position.
    pub fn build(&self, value: impl Fn(usize, usize) -> u32) -> Poly {
        [0, 1].map(|limb| (0..self.degree).map(|position| value(limb, position)).collect())
    }
}

/// Slots with each half written twice, so that turning them costs nothing.
pub struct Turnable(Vec<u32>);

impl Turnable {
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

/// Public slots in one limb, made ready to be multiplied by many times.
pub struct Multiplier {
    limb: Limb,
    values: Turnable,
    quotients: Turnable,
}

impl Multiplier {
    pub fn new(limb: Limb, slots: &[u32]) -> Self {
        let quotients: Vec<_> = slots.iter().map(|&slot| limb.quotient(slot)).collect();
        Self { limb, values: Turnable::new(slots), quotients: Turnable::new(&quotients) }
    }

    /// Turns these slots, multiplies them by `slots`, and adds that to `sums`.
    #[inline(never)]
    pub fn add_product(&self, by: usize, slots: &[u32], sums: &mut [u32]) {
        let (prime, half) = (u32x4::splat(self.limb.prime), slots.len() / 2);
        for (which, (sums, slots)) in sums.chunks_mut(half).zip(slots.chunks(half)).enumerate() {
            let [values, quotients] =
                [&self.values, &self.quotients].map(|turnable| fours(turnable.half(which, by)));
            let terms = fours(slots).iter().zip(values.iter().zip(quotients));
            for (sum, (&slots, (&values, &quotients))) in fours_mut(sums).iter_mut().zip(terms) {
                let factors = Factors { values: values.into(), quotients: quotients.into() };
                let product = fold(factors.times(slots.into(), prime), prime);
                *sum = fold(u32x4::from_array(*sum) + product, prime).to_array();
            }
        }
    }
}
