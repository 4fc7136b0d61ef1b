//! AVX2 and AVX-512. `pulp` gives their instructions as safe methods of a token, which can only be
//! made on a processor that has them.

use super::{Simd, Vector};
use std::arch::x86_64::{__m256i, __m512i, _MM_HINT_T0};
use std::ops::{Add, BitAnd, Mul, Sub};
use wide::bytemuck::cast;

pulp::simd_type! {
    pub struct Avx2 {
        sse: "sse",
        avx: "avx",
        avx2: "avx2",
        bmi2: "bmi2",
    }

    // With VNNI, the compiler joins a dot product and a sum into one instruction.
    pub struct Avx512 {
        sse: "sse",
        f: "avx512f",
        bw: "avx512bw",
        vl: "avx512vl",
        vnni: "avx512vnni",
        bmi2: "bmi2",
    }
}

#[derive(Clone, Copy)]
pub struct Words8(Avx2, __m256i);

#[derive(Clone, Copy)]
pub struct Words16(Avx512, __m512i);

macro_rules! instruction_set {
    ($token:ty, $vector:ident, $lanes:literal) => {
        impl Simd for $token {
            type Vector = $vector;
            const LANES: usize = $lanes;

            #[inline(always)]
            fn run<Output>(self, kernel: impl FnOnce() -> Output) -> Output {
                self.vectorize(kernel)
            }

            #[inline(always)]
            fn splat(self, word: u32) -> $vector {
                $vector(self, cast([word; $lanes]))
            }

            #[inline(always)]
            fn load(self, words: &[u32]) -> $vector {
                $vector(self, cast(words.as_chunks::<$lanes>().0[0]))
            }

            #[inline(always)]
            fn prefetch(self, words: &[u32], at: usize) {
                self.sse._mm_prefetch::<_MM_HINT_T0>(words.as_ptr().wrapping_add(at).cast());
            }
        }
    };
}

/// A method that is one instruction.
macro_rules! binary {
    ($method:ident, $set:ident.$instruction:ident) => {
        #[inline(always)]
        fn $method(self, other: Self) -> Self {
            Self(self.0, self.0.$set.$instruction(self.1, other.1))
        }
    };
}

macro_rules! operators {
    ($vector:ty, $($operator:ident.$method:ident = $set:ident.$instruction:ident),*) => {
        $(impl $operator for $vector {
            type Output = Self;
            binary!($method, $set.$instruction);
        })*
    };
}

instruction_set!(Avx2, Words8, 8);
operators!(
    Words8,
    Add.add = avx2._mm256_add_epi32,
    Sub.sub = avx2._mm256_sub_epi32,
    Mul.mul = avx2._mm256_mullo_epi32,
    BitAnd.bitand = avx2._mm256_and_si256
);

/// As a shuffle: each odd word also takes the place of the even word below it.
const ODD_WORDS: i32 = 0b11_11_01_01;

impl Vector for Words8 {
    binary!(min, avx2._mm256_min_epu32);
    binary!(dot, avx2._mm256_madd_epi16);

    #[inline(always)]
    fn store(self, words: &mut [u32]) {
        words.as_chunks_mut::<8>().0[0] = cast(self.1);
    }

    #[inline(always)]
    fn mul_high(self, other: Self) -> Self {
        let set = self.0.avx2;
        let even = set._mm256_mul_epu32(self.1, other.1);
        let odd = set._mm256_mul_epu32(
            set._mm256_shuffle_epi32::<ODD_WORDS>(self.1),
            set._mm256_shuffle_epi32::<ODD_WORDS>(other.1),
        );
        let even = set._mm256_shuffle_epi32::<ODD_WORDS>(even);
        Self(self.0, set._mm256_blend_epi32::<0b1010_1010>(even, odd))
    }

    #[inline(always)]
    fn shift_left(self, bits: u32) -> Self {
        Self(self.0, self.0.avx2._mm256_sllv_epi32(self.1, self.0.splat(bits).1))
    }

    #[inline(always)]
    fn shift_right(self, bits: u32) -> Self {
        Self(self.0, self.0.avx2._mm256_srav_epi32(self.1, self.0.splat(bits).1))
    }

    #[inline(always)]
    fn shift_halves_right(self, bits: u32) -> Self {
        Self(self.0, self.0.avx2._mm256_sra_epi16(self.1, cast([bits, 0, 0, 0])))
    }

    #[inline(always)]
    fn interleave(self, other: Self) -> [Self; 2] {
        let set = self.0.avx2;
        let low = set._mm256_unpacklo_epi32(self.1, other.1);
        let high = set._mm256_unpackhi_epi32(self.1, other.1);
        [
            Self(self.0, set._mm256_permute2x128_si256::<0x20>(low, high)),
            Self(self.0, set._mm256_permute2x128_si256::<0x31>(low, high)),
        ]
    }

    #[inline(always)]
    fn interleave_halves(self, other: Self) -> [Self; 2] {
        [
            Self(self.0, self.0.avx2._mm256_unpacklo_epi16(self.1, other.1)),
            Self(self.0, self.0.avx2._mm256_unpackhi_epi16(self.1, other.1)),
        ]
    }
}

instruction_set!(Avx512, Words16, 16);
operators!(
    Words16,
    Add.add = f._mm512_add_epi32,
    Sub.sub = f._mm512_sub_epi32,
    Mul.mul = f._mm512_mullo_epi32,
    BitAnd.bitand = f._mm512_and_si512
);

impl Words16 {
    /// Picks words by number. Those of `other` are 16 to 31.
    #[inline(always)]
    fn pick(self, other: Self, numbers: [u32; 16]) -> Self {
        Self(self.0, self.0.f._mm512_permutex2var_epi32(self.1, cast(numbers), other.1))
    }
}

impl Vector for Words16 {
    binary!(min, f._mm512_min_epu32);
    binary!(dot, bw._mm512_madd_epi16);

    #[inline(always)]
    fn store(self, words: &mut [u32]) {
        words.as_chunks_mut::<16>().0[0] = cast(self.1);
    }

    #[inline(always)]
    fn mul_high(self, other: Self) -> Self {
        let set = self.0.f;
        let even = set._mm512_mul_epu32(self.1, other.1);
        let odd = set._mm512_mul_epu32(
            set._mm512_shuffle_epi32::<ODD_WORDS>(self.1),
            set._mm512_shuffle_epi32::<ODD_WORDS>(other.1),
        );
        let highs = [1, 17, 3, 19, 5, 21, 7, 23, 9, 25, 11, 27, 13, 29, 15, 31];
        Self(self.0, even).pick(Self(self.0, odd), highs)
    }

    #[inline(always)]
    fn shift_left(self, bits: u32) -> Self {
        Self(self.0, self.0.f._mm512_sllv_epi32(self.1, self.0.splat(bits).1))
    }

    #[inline(always)]
    fn shift_right(self, bits: u32) -> Self {
        Self(self.0, self.0.f._mm512_srav_epi32(self.1, self.0.splat(bits).1))
    }

    #[inline(always)]
    fn shift_halves_right(self, bits: u32) -> Self {
        Self(self.0, self.0.bw._mm512_sra_epi16(self.1, cast([bits, 0, 0, 0])))
    }

    #[inline(always)]
    fn interleave(self, other: Self) -> [Self; 2] {
        [
            self.pick(other, [0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23]),
            self.pick(other, [8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31]),
        ]
    }

    #[inline(always)]
    fn interleave_halves(self, other: Self) -> [Self; 2] {
        [
            Self(self.0, self.0.bw._mm512_unpacklo_epi16(self.1, other.1)),
            Self(self.0, self.0.bw._mm512_unpackhi_epi16(self.1, other.1)),
        ]
    }
}
