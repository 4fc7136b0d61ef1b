//! Polynomials modulo X^n + 1, and their *slots*: their values at the odd powers of a root of unity.
//!
//! Slot u of the first half is at the exponent 5^u, and of the second half at its negative. In that
//! order a product is taken slot by slot, and an automorphism of the ring only permutes the slots:
//! it rotates the halves or swaps them.

use crate::modulus::{LIMBS, Limb};
use crate::ntt::Ntt;
use crate::simd::modular::{Shoup, vectors};
use crate::simd::{Simd, Vector};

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

    pub fn coefficients_of<S: Simd>(&self, simd: S, mut slots: Poly) -> Poly {
        let mut scratch = vec![0; self.degree];
        for (ntt, values) in self.ntts.iter().zip(&mut slots) {
            ntt.to_coefficients(simd, values, &mut scratch);
        }
        slots
    }

    /// A polynomial from a function of limb number and position.
    pub fn build(&self, value: impl Fn(usize, usize) -> u32) -> Poly {
        [0, 1].map(|limb| (0..self.degree).map(|position| value(limb, position)).collect())
    }
}

/// Public slots in one limb, ready for repeated multiplication. Each half is written twice, so that
/// an automorphism is only an offset.
pub struct Multiplier {
    limb: Limb,
    factors: Shoup<Vec<u32>>,
}

impl Multiplier {
    pub fn new(limb: Limb, slots: &[u32]) -> Self {
        let (first, second) = slots.split_at(slots.len() / 2);
        Self { limb, factors: Shoup::of_each(limb, [first, first, second, second].concat()) }
    }

    /// Applies to these slots the automorphism that raises X to the exponent of slot `by`,
    /// multiplies by `slots`, and adds to `sums`.
    pub fn add_product<S: Simd>(&self, simd: S, by: usize, slots: &[u32], sums: &mut [u32]) {
        simd.run(
            #[inline(always)]
            || {
                let (prime, half) = (simd.splat(self.limb.prime), slots.len() / 2);
                let halves = sums.chunks_mut(half).zip(slots.chunks(half));
                for (which, (sums, slots)) in halves.enumerate() {
                    let first = (which ^ (by / half)) * 2 * half + by % half;
                    let terms = vectors(simd, slots).zip(self.factors.vectors(simd, first));
                    for (sum, (slots, factors)) in sums.chunks_exact_mut(S::LANES).zip(terms) {
                        factors.add_times(slots, simd.load(sum), prime).store(sum);
                    }
                }
            },
        );
    }
}
