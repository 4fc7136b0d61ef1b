//! Arithmetic in a limb, four numbers at a time: simd128 in WebAssembly.

use crate::modulus::Limb;
use wide::u32x4;

pub type Four = [u32; 4];

/// Constant factors, with the quotients that make multiplying by them cheap (Shoup).
#[derive(Clone, Copy)]
pub struct Factors {
    pub values: u32x4,
    pub quotients: u32x4,
}

impl Factors {
    /// For public values.
    pub fn new(limb: Limb, values: Four) -> Self {
        let quotients = values.map(|value| quotient(limb, value));
        Self { values: values.into(), quotients: quotients.into() }
    }

    /// The products, below twice the prime. `numbers` need not be reduced.
    #[inline(always)]
    pub fn times(self, numbers: u32x4, prime: u32x4) -> u32x4 {
        numbers * self.values - numbers.mul_keep_high(self.quotients) * prime
    }
}

pub fn quotient(limb: Limb, value: u32) -> u32 {
    ((u64::from(value) << 32) / u64::from(limb.prime)) as u32
}

/// From below twice the prime to below it.
#[inline(always)]
pub fn fold(numbers: u32x4, prime: u32x4) -> u32x4 {
    numbers.min(numbers - prime)
}

#[inline(always)]
pub fn fours<Number>(numbers: &[Number]) -> &[[Number; 4]] {
    numbers.as_chunks().0
}

#[inline(always)]
pub fn fours_mut<Number>(numbers: &mut [Number]) -> &mut [[Number; 4]] {
    numbers.as_chunks_mut().0
}
