//! Arithmetic in a limb, a vector at a time.

use super::{Simd, Vector};
use crate::modulus::{LIMBS, Limb, SECOND_INVERSE};

/// A constant factor, with the quotient that makes multiplying by it cheap (Shoup).
#[derive(Clone, Copy)]
pub struct Shoup<Words = u32> {
    pub value: Words,
    pub quotient: Words,
}

impl Shoup {
    #[inline(always)]
    pub fn new(limb: Limb, value: u32) -> Self {
        Self { value, quotient: limb.quotient(value) }
    }

    #[inline(always)]
    pub fn splat<S: Simd>(self, simd: S) -> Shoup<S::Vector> {
        Shoup { value: simd.splat(self.value), quotient: simd.splat(self.quotient) }
    }
}

impl Shoup<Vec<u32>> {
    pub fn of_each(limb: Limb, value: Vec<u32>) -> Self {
        Self { quotient: value.iter().map(|&it| limb.quotient(it)).collect(), value }
    }

    /// The factors from `first` on, a vector at a time.
    #[inline(always)]
    pub fn vectors<S: Simd>(
        &self,
        simd: S,
        first: usize,
    ) -> impl Iterator<Item = Shoup<S::Vector>> {
        let both = vectors(simd, &self.value[first..]).zip(vectors(simd, &self.quotient[first..]));
        both.map(
            #[inline(always)]
            |(value, quotient)| Shoup { value, quotient },
        )
    }
}

impl<V: Vector> Shoup<V> {
    /// The products, below twice the prime. `numbers` need not be reduced.
    #[inline(always)]
    pub fn times(self, numbers: V, prime: V) -> V {
        numbers * self.value - numbers.mul_high(self.quotient) * prime
    }

    /// `sums` plus the products. Both they and the result are reduced.
    #[inline(always)]
    pub fn add_times(self, numbers: V, sums: V, prime: V) -> V {
        reduce_once(sums + reduce_once(self.times(numbers, prime), prime), prime)
    }
}

/// Reduces from [0, 2p) to [0, p).
#[inline(always)]
pub fn reduce_once<V: Vector>(numbers: V, prime: V) -> V {
    numbers.min(numbers - prime)
}

/// `then` where a residue stands for a negative number, and zero elsewhere.
#[inline(always)]
pub fn if_negative<V: Vector>(residues: V, prime: V, then: V) -> V {
    (prime.shift_right(1) - residues).shift_right(31) & then
}

/// Garner's step of the CRT: the multiple of the second prime to add to `second`, mod q, to get a
/// number whose residue in the first limb is `first`. `second` may be negative.
#[inline(always)]
pub fn garner<S: Simd>(simd: S, first: S::Vector, second: S::Vector) -> S::Vector {
    let prime = simd.splat(LIMBS[0].prime);
    // Four times the first prime exceeds the second, and keeps the difference positive.
    let difference = first + prime.shift_left(2) - second;
    reduce_once(Shoup::new(LIMBS[0], SECOND_INVERSE).splat(simd).times(difference, prime), prime)
}

#[inline(always)]
pub fn vectors<S: Simd>(simd: S, words: &[u32]) -> impl Iterator<Item = S::Vector> {
    words.chunks_exact(S::LANES).map(
        #[inline(always)]
        move |words| simd.load(words),
    )
}
