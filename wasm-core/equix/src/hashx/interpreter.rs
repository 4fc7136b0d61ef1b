//! Runs a program on many inputs at once, with no generated code.
//!
//! Each instruction is decoded once and applied along whole rows. The few lanes that jump in a
//! block repeat its span in a side batch.

use super::Batch;
use super::program::{Instruction, Op, PROBE, Program, SPAN};
use std::cell::Cell;
use std::hint::black_box;
use wide::bytemuck::cast;
use wide::u64x2;

/// Lanes are worked on this many at a time.
pub const GROUP: usize = 8;

type Row<'a> = &'a [Cell<[u64; GROUP]>];

pub fn run<const LANES: usize>(program: &Program, batch: &mut Batch<LANES>) {
    let mut has_jumped = [false; LANES];
    let mut jumping = [0; LANES];
    let mut side = [[0; LANES]; 8];

    for block in program {
        let instructions = &block.instructions;
        execute(&instructions[..SPAN.end], batch, LANES);

        let probes = &batch[usize::from(instructions[PROBE].destination)];
        let mut count = 0;
        for lane in 0..LANES {
            let jumps = !has_jumped[lane] & (probes[lane] as u32 & block.branch_mask == 0);
            has_jumped[lane] |= jumps;
            jumping[count] = lane;
            count += usize::from(jumps);
        }

        if count > 0 {
            repeat_span(&instructions[SPAN], batch, &jumping[..count], &mut side);
        }
        execute(&instructions[SPAN.end..], batch, LANES);
    }
}

fn repeat_span<const LANES: usize>(
    span: &[Instruction],
    batch: &mut Batch<LANES>,
    lanes: &[usize],
    side: &mut Batch<LANES>,
) {
    for (row, side_row) in batch.iter().zip(side.iter_mut()) {
        for (&lane, value) in lanes.iter().zip(side_row) {
            *value = row[lane];
        }
    }
    execute(span, side, lanes.len());
    for (row, side_row) in batch.iter_mut().zip(side.iter()) {
        for (&lane, &value) in lanes.iter().zip(side_row) {
            row[lane] = value;
        }
    }
}

/// Runs on whole groups, so it may change some lanes past the first `lanes`.
#[inline(never)]
fn execute<const LANES: usize>(
    instructions: &[Instruction],
    batch: &mut Batch<LANES>,
    lanes: usize,
) {
    const { assert!(LANES.is_multiple_of(GROUP)) };
    let groups = if LANES == GROUP { 1 } else { lanes.div_ceil(GROUP) };
    // Cells, because a high multiplication may have the same row on both sides.
    let all = Cell::from_mut(batch.as_flattened_mut().as_chunks_mut().0).as_slice_of_cells();
    let row = |register: u8| &all[usize::from(register % 8) * (LANES / GROUP)..][..groups];
    for &Instruction { op, destination, source, immediate } in instructions {
        let rows = (row(destination), row(source));
        let amount = immediate.cast_unsigned();
        let constant = || u64x2::splat(i64::from(immediate).cast_unsigned());
        match op {
            Op::UMulHigh => one_by_one(rows, unsigned_mul_high),
            Op::SMulHigh => one_by_one(rows, signed_mul_high),
            Op::Mul => one_by_one(rows, u64::wrapping_mul),
            Op::Sub => in_pairs(rows, |d, s| d - s),
            Op::Xor => in_pairs(rows, |d, s| d ^ s),
            Op::AddShift => in_pairs(rows, |d, s| d + (s << amount)),
            Op::RotateRight => in_pairs(rows, |d, _| d >> amount | d << (64 - amount)),
            Op::AddConst => in_pairs(rows, |d, _| d + constant()),
            Op::XorConst => in_pairs(rows, |d, _| d ^ constant()),
        }
    }
}

#[inline(always)]
fn in_pairs((destination, source): (Row, Row), op: impl Fn(u64x2, u64x2) -> u64x2) {
    type Pairs = [u64x2; GROUP / 2];
    for (d, s) in destination.iter().zip(source) {
        let (left, right): (Pairs, Pairs) = (cast(d.get()), cast(s.get()));
        d.set(cast::<Pairs, _>(std::array::from_fn(|it| op(left[it], right[it]))));
    }
}

/// Engines emulate simd128's 64-bit product, slowly. The compiler cannot use it if it is left to
/// think that the rows might overlap.
#[inline(always)]
fn one_by_one((destination, source): (Row, Row), op: impl Fn(u64, u64) -> u64) {
    for (d, s) in destination.iter().zip(source) {
        for (d, s) in d.as_array_of_cells().iter().zip(black_box(s).as_array_of_cells()) {
            d.set(op(d.get(), s.get()));
        }
    }
}

/// By way of the signed product: the compiler knows unsigned long multiplication when it sees it,
/// and puts a library call in its place.
#[inline(always)]
fn unsigned_mul_high(a: u64, b: u64) -> u64 {
    let if_negative = |word: u64| (word.cast_signed() >> 63).cast_unsigned();
    signed_mul_high(a, b).wrapping_add(if_negative(a) & b).wrapping_add(if_negative(b) & a)
}

/// Long multiplication on 32-bit halves, of which the high ones are signed.
#[inline(always)]
fn signed_mul_high(a: u64, b: u64) -> u64 {
    let high = |word: u64| word.cast_signed() >> 32;
    let low = |word: u64| i64::from(word as u32);
    let carry = (low(a).cast_unsigned() * low(b).cast_unsigned()) >> 32;
    let first = high(a) * low(b) + carry.cast_signed();
    let second = low(a) * high(b) + low(first.cast_unsigned());
    (high(a) * high(b) + (first >> 32) + (second >> 32)).cast_unsigned()
}
