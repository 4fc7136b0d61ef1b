//! 128 bits: simd128 in WebAssembly, NEON on Arm, and SSE2 on x86.

use super::{Simd, Vector};
use wide::bytemuck::cast;
use wide::{i16x8, i32x4, u32x4};

#[derive(Clone, Copy)]
pub struct Portable;

impl Simd for Portable {
    type Vector = u32x4;
    const LANES: usize = 4;

    // An engine optimises a WebAssembly function only between calls, so a kernel inlined into one
    // long call would run unoptimised to its end.
    #[inline(never)]
    fn run<Output>(self, kernel: impl FnOnce() -> Output) -> Output {
        kernel()
    }

    #[inline(always)]
    fn splat(self, word: u32) -> u32x4 {
        u32x4::splat(word)
    }

    #[inline(always)]
    fn load(self, words: &[u32]) -> u32x4 {
        u32x4::from_array(words.as_chunks().0[0])
    }
}

impl Vector for u32x4 {
    #[inline(always)]
    fn store(self, words: &mut [u32]) {
        words.as_chunks_mut().0[0] = self.to_array();
    }

    #[inline(always)]
    fn mul_high(self, other: Self) -> Self {
        self.mul_keep_high(other)
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        u32x4::min(self, other)
    }

    #[inline(always)]
    fn shift_left(self, bits: u32) -> Self {
        self << bits
    }

    #[inline(always)]
    fn shift_right(self, bits: u32) -> Self {
        cast(cast::<_, i32x4>(self) >> bits)
    }

    #[inline(always)]
    fn shift_halves_right(self, bits: u32) -> Self {
        cast(cast::<_, i16x8>(self) >> bits)
    }

    #[inline(always)]
    fn dot(self, other: Self) -> Self {
        cast(cast::<_, i16x8>(self).dot(cast(other)))
    }

    #[inline(always)]
    fn interleave(self, other: Self) -> [Self; 2] {
        [self.interleave_low(other), self.interleave_high(other)]
    }

    #[inline(always)]
    fn interleave_halves(self, other: Self) -> [Self; 2] {
        let (first, second): (i16x8, i16x8) = (cast(self), cast(other));
        [cast(first.interleave_low(second)), cast(first.interleave_high(second))]
    }
}
