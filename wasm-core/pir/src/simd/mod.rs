//! Vectors of 32-bit words. The kernels are written once against these traits, for any width.

pub mod modular;
pub mod portable;
#[cfg(all(feature = "native", target_arch = "x86_64"))]
pub mod x86;

use std::ops::{Add, BitAnd, Mul, Sub};

/// An instruction set. Holding a value shows that the processor has it.
pub trait Simd: Copy + Send + Sync {
    type Vector: Vector;
    /// Words in a vector: 4, 8 or 16.
    const LANES: usize;

    /// Calls a kernel, which must be `inline(always)` to be compiled for this instruction set.
    fn run<Output>(self, kernel: impl FnOnce() -> Output) -> Output;

    fn splat(self, word: u32) -> Self::Vector;

    /// Takes the first words of the slice.
    fn load(self, words: &[u32]) -> Self::Vector;

    /// Asks for the cache line of word `at`, which may be past the end, if there is an instruction for that.
    #[inline(always)]
    fn prefetch(self, _words: &[u32], _at: usize) {}
}

/// Arithmetic wraps. The *halves* of a word are its two signed 16-bit parts.
pub trait Vector:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + BitAnd<Output = Self>
{
    /// Overwrites the first words of the slice.
    fn store(self, words: &mut [u32]);

    /// The high words of the unsigned products.
    fn mul_high(self, other: Self) -> Self;

    /// Compares without sign.
    fn min(self, other: Self) -> Self;

    fn shift_left(self, bits: u32) -> Self;

    /// Keeps the sign.
    fn shift_right(self, bits: u32) -> Self;

    /// Keeps the sign of each half.
    fn shift_halves_right(self, bits: u32) -> Self;

    /// In each word, the product of the low halves plus that of the high halves.
    fn dot(self, other: Self) -> Self;

    /// A word from each in turn.
    fn interleave(self, other: Self) -> [Self; 2];

    /// A half from each in turn, within every four words. The first result draws on words 0 and 1
    /// of each four, and the second on words 2 and 3.
    fn interleave_halves(self, other: Self) -> [Self; 2];
}
