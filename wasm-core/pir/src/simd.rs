//! Arithmetic in a limb, four numbers at a time: simd128 in WebAssembly.

use crate::modulus::{LIMBS, Limb, SECOND_INVERSE};
use wide::u32x4;

pub type Four = [u32; 4];

/// Constant factors, with the quotients that make multiplying by them cheap (Shoup).
#[derive(Clone, Copy)]
pub struct Shoup {
    pub values: u32x4,
    pub quotients: u32x4,
}

impl Shoup {
    #[inline(always)]
    pub fn new(limb: Limb, values: Four) -> Self {
        let quotients = values.map(|value| limb.quotient(value));
        Self { values: values.into(), quotients: quotients.into() }
    }

    /// The products, below twice the prime. `numbers` need not be reduced.
    #[inline(always)]
    pub fn times(self, numbers: u32x4, prime: u32x4) -> u32x4 {
        numbers * self.values - numbers.mul_keep_high(self.quotients) * prime
    }
}

/// Reduces from [0, 2p) to [0, p).
#[inline(always)]
pub fn reduce_once(numbers: u32x4, prime: u32x4) -> u32x4 {
    numbers.min(numbers - prime)
}

/// `then` where a residue stands for a negative number, and zero elsewhere.
#[inline(always)]
pub fn if_negative(residues: u32x4, prime: u32x4, then: u32x4) -> u32x4 {
    residues.simd_gt(prime >> 1u32) & then
}

/// Garner's step of the CRT: the multiple of the second prime to add to `second`, mod q, to get a
/// number whose residue in the first limb is `first`. `second` may be negative.
#[inline(always)]
pub fn garner(first: u32x4, second: u32x4) -> u32x4 {
    let prime = u32x4::splat(LIMBS[0].prime);
    // Four times the first prime exceeds the second, and keeps the difference positive.
    let difference = first + (prime << 2u32) - second;
    reduce_once(Shoup::new(LIMBS[0], [SECOND_INVERSE; 4]).times(difference, prime), prime)
}

#[inline(always)]
pub fn fours<Number>(numbers: &[Number]) -> &[[Number; 4]] {
    numbers.as_chunks().0
}

#[inline(always)]
pub fn fours_mut<Number>(numbers: &mut [Number]) -> &mut [[Number; 4]] {
    numbers.as_chunks_mut().0
}
