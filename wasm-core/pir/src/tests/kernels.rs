//! Every instruction set against a model in plain numbers. The model has 16 lanes, so it also runs
//! the kernels at that width on a processor without AVX-512.

use super::{random_rows, rng, rows_of};
use crate::kernel::with_simd;
use crate::matrix::{Matrix, WIDTH};
use crate::packed::Packed;
use crate::packing::Query;
use crate::segment::Segment;
use crate::simd::{Simd, Vector};
use crate::{Crs, Kernel, client};
use rand_core::RngCore;
use std::array::from_fn;
use std::ops::{Add, BitAnd, Mul, Sub};

#[derive(Clone, Copy)]
struct Model<const N: usize>;

#[derive(Clone, Copy)]
struct Words<const N: usize>([u32; N]);

impl<const N: usize> Simd for Model<N> {
    type Vector = Words<N>;
    const LANES: usize = N;

    fn run<Output>(self, kernel: impl FnOnce() -> Output) -> Output {
        kernel()
    }

    fn splat(self, word: u32) -> Words<N> {
        Words([word; N])
    }

    fn load(self, words: &[u32]) -> Words<N> {
        Words(from_fn(|at| words[at]))
    }
}

impl<const N: usize> Words<N> {
    fn each(self, other: Self, operation: impl Fn(u32, u32) -> u32) -> Self {
        Self(from_fn(|at| operation(self.0[at], other.0[at])))
    }
}

macro_rules! operators {
    ($($operator:ident.$method:ident = $plain:ident),*) => {
        $(impl<const N: usize> $operator for Words<N> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.each(other, u32::$plain)
            }
        })*
    };
}
operators!(
    Add.add = wrapping_add,
    Sub.sub = wrapping_sub,
    Mul.mul = wrapping_mul,
    BitAnd.bitand = bitand
);

impl<const N: usize> Vector for Words<N> {
    fn store(self, words: &mut [u32]) {
        words[..N].copy_from_slice(&self.0);
    }

    fn mul_high(self, other: Self) -> Self {
        self.each(other, |a, b| ((u64::from(a) * u64::from(b)) >> 32) as u32)
    }

    fn min(self, other: Self) -> Self {
        self.each(other, Ord::min)
    }

    fn shift_left(self, bits: u32) -> Self {
        Self(self.0.map(|word| word << bits))
    }

    fn shift_right(self, bits: u32) -> Self {
        Self(self.0.map(|word| (word.cast_signed() >> bits).cast_unsigned()))
    }

    fn shift_halves_right(self, bits: u32) -> Self {
        let half = |word: u32| u32::from((word as i16 >> bits).cast_unsigned());
        Self(self.0.map(|word| half(word) | half(word >> 16) << 16))
    }

    fn dot(self, other: Self) -> Self {
        let product = |a: u32, b: u32| (i32::from(a as i16) * i32::from(b as i16)).cast_unsigned();
        self.each(other, |a, b| product(a, b).wrapping_add(product(a >> 16, b >> 16)))
    }

    fn interleave(self, other: Self) -> [Self; 2] {
        [0, N].map(|first| Self(from_fn(|at| [self, other][at % 2].0[(first + at) / 2])))
    }

    fn interleave_halves(self, other: Self) -> [Self; 2] {
        [0, 2].map(|first| {
            let half = |of: Self, at: usize| of.0[at / 4 * 4 + first + at % 4 / 2] >> (at % 2 * 16);
            Self(from_fn(|at| half(self, at) & 0xffff | half(other, at) << 16))
        })
    }
}

fn every_operation<S: Simd>(simd: S, a: &[u32], b: &[u32]) -> Vec<[u32; 16]> {
    let (a, b) = (simd.load(a), simd.load(b));
    let simple = [a + b, a - b, a * b, a & b, a.mul_high(b), a.min(b), a.dot(b)];
    let shifts = [1, 16, 31].map(|bits| [a.shift_left(bits), a.shift_right(bits)]).concat();
    let halves = [2, 15].map(|bits| a.shift_halves_right(bits));
    let results =
        [&simple[..], &shifts, &halves, &a.interleave(b), &a.interleave_halves(b)].concat();
    let stored = |vector: S::Vector| {
        let mut words = [0; 16];
        vector.store(&mut words);
        words
    };
    results.into_iter().map(stored).collect()
}

fn assert_matches_model<S: Simd>(simd: S, a: &[u32], b: &[u32]) {
    let expected = match S::LANES {
        4 => every_operation(Model::<4>, a, b),
        8 => every_operation(Model::<8>, a, b),
        _ => every_operation(Model::<16>, a, b),
    };
    assert_eq!(every_operation(simd, a, b), expected, "{} lanes", S::LANES);
}

#[test]
fn every_operation_of_every_instruction_set_matches_the_model() {
    let mut rng = rng(1);
    let edges = [0, 1, 0x7fff, 0x8000, 0x8000_8000, 0x7fff_ffff, 0x8000_0000, u32::MAX];
    let mut word = || edges.get(rng.next_u32() as usize % 24).copied().unwrap_or(rng.next_u32());
    for _ in 0..1000 {
        let [a, b]: [[u32; 16]; 2] = from_fn(|_| from_fn(|_| word()));
        for kernel in Kernel::available() {
            with_simd!(kernel, simd => assert_matches_model(simd, &a, &b));
        }
    }
}

#[test]
fn packed_lines_take_seven_eighths_and_come_back_whole() {
    const DEGREE: usize = 64;
    let mut rng = rng(2);
    let mut half = || {
        let edge = [-8192, -1, 0, 8191].get(rng.next_u32() as usize % 8).copied();
        u32::from(edge.unwrap_or(rng.next_u32() as i16 >> 2).cast_unsigned())
    };
    let words: Vec<_> = (0..DEGREE * DEGREE).map(|_| half() | half() << 16).collect();
    for kernel in Kernel::available() {
        let mut matrix = Matrix::zero(DEGREE);
        matrix.panels_mut().flatten().flatten().zip(&words).for_each(|(to, from)| *to = *from);
        let packed = with_simd!(kernel, simd => Packed::new(simd, matrix));
        let (mut read, mut room) = (Vec::<u32>::new(), [[0; WIDTH]; 32]);
        for stored in packed.panels(32).flatten() {
            assert_eq!(stored.0.len(), 28);
            read.extend(with_simd!(kernel, simd => stored.read(simd, &mut room)).as_flattened());
        }
        assert!(words == read, "{}", kernel.name());
    }
}

#[test]
fn every_instruction_set_gives_the_same_responses() {
    // Seven queries leave some over from groups of two and of four.
    for (degree, count) in [(32, 5), (64, 203), (2048, 2100)] {
        let (crs, mut rng) = (Crs::of_degree(degree), rng(degree as u64));
        let rows = random_rows(count, degree, &mut rng);
        let query = |row| Query::new(&crs.ring, client::query(&crs, count, &[row], &mut rng).1);
        let queries: Vec<_> = (0..7).map(query).collect();
        let model = Model::<16>;
        let expected = Segment::new(model, &crs, rows_of(&rows)).answer(model, &crs, &queries);
        for kernel in Kernel::available() {
            let responses = with_simd!(kernel, simd => {
                Segment::new(simd, &crs, rows_of(&rows)).answer(simd, &crs, &queries)
            });
            assert!(responses == expected, "{} at degree {degree}", kernel.name());
        }
    }
}
