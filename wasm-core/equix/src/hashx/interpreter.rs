//! Runs a program on many inputs at once, with no generated code.
//!
//! Each instruction is decoded once and applied along whole rows. The few lanes that jump in a
//! block repeat its loop body in a side batch.

use super::Batch;
use super::program::{BRANCH_INPUT, Instruction, LOOP_BODY, Op, Program};
use core::cell::Cell;
use core::hint::black_box;
use wide::bytemuck::cast;
use wide::u64x2;

/// Lanes are worked on this many at a time.
pub const GROUP: usize = 8;

type Row<'a> = &'a [Cell<[u64; GROUP]>];

/// Lanes are tested for a jump this many at a time, which fill two masks.
const RUN: usize = 128;

pub fn run<const LANES: usize>(program: &Program, batch: &mut Batch<LANES>) {
    const { assert!(LANES <= 2 * RUN) };
    let mut has_jumped = [[0; 2]; 2];
    let mut jumping = [0; LANES];
    let mut side = [[0; LANES]; 8];

    for block in program {
        let instructions = &block.instructions;
        execute(&instructions[..LOOP_BODY.end], batch, LANES);

        let inputs = &batch[usize::from(instructions[BRANCH_INPUT].destination)];
        let mut count = 0;
        for (run, (inputs, has_jumped)) in inputs.chunks(RUN).zip(&mut has_jumped).enumerate() {
            let masks = lacking(inputs, block.branch_mask);
            for (parity, (mask, has_jumped)) in masks.into_iter().zip(has_jumped).enumerate() {
                let mut jumps = mask & !*has_jumped;
                *has_jumped |= mask;
                while jumps != 0 {
                    jumping[count] = run * RUN + 2 * jumps.trailing_zeros() as usize + parity;
                    count += 1;
                    jumps &= jumps - 1;
                }
            }
        }

        if count > 0 {
            repeat_loop_body(&instructions[LOOP_BODY], batch, &jumping[..count], &mut side);
        }
        execute(&instructions[LOOP_BODY.end..], batch, LANES);
    }
}

/// Which `inputs` have none of `bits`: a mask of the even lanes, and one of the odd lanes.
#[inline(always)]
fn lacking(inputs: &[u64], bits: u32) -> [u64; 2] {
    let bits = u64x2::splat(bits.into());
    let mut masks = u64x2::ZERO;
    for group in inputs.as_chunks::<GROUP>().0.iter().rev() {
        for &pair in group.as_chunks().0.iter().rev() {
            // A comparison that holds gives -1.
            masks = masks + masks - (u64x2::from_array(pair) & bits).simd_eq(u64x2::ZERO);
        }
    }
    masks.to_array()
}

fn repeat_loop_body<const LANES: usize>(
    body: &[Instruction],
    batch: &mut Batch<LANES>,
    lanes: &[usize],
    side: &mut Batch<LANES>,
) {
    for (row, side_row) in batch.iter().zip(side.iter_mut()) {
        for (&lane, value) in lanes.iter().zip(side_row) {
            *value = row[lane];
        }
    }
    execute(body, side, lanes.len());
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
            Op::UMulHigh => scalar(rows, unsigned_mul_high),
            Op::SMulHigh => scalar(rows, signed_mul_high),
            Op::Mul => scalar(rows, u64::wrapping_mul),
            Op::Sub => vectorized(rows, |d, s| d - s),
            Op::Xor => vectorized(rows, |d, s| d ^ s),
            Op::AddShift => vectorized(rows, |d, s| d + (s << amount)),
            Op::RotateRight => vectorized(rows, |d, _| d >> amount | d << (64 - amount)),
            Op::AddConst => vectorized(rows, |d, _| d + constant()),
            Op::XorConst => vectorized(rows, |d, _| d ^ constant()),
        }
    }
}

#[inline(always)]
fn vectorized((destination, source): (Row, Row), op: impl Fn(u64x2, u64x2) -> u64x2) {
    type Pairs = [u64x2; GROUP / 2];
    for (d, s) in destination.iter().zip(source) {
        let (left, right): (Pairs, Pairs) = (cast(d.get()), cast(s.get()));
        d.set(cast::<Pairs, _>(core::array::from_fn(|it| op(left[it], right[it]))));
    }
}

/// Engines emulate simd128's 64-bit product, slowly. The compiler cannot use it if it is left to
/// think that the rows might overlap.
#[inline(always)]
fn scalar((destination, source): (Row, Row), op: impl Fn(u64, u64) -> u64) {
    for (d, s) in destination.iter().zip(source) {
        for (d, s) in d.as_array_of_cells().iter().zip(black_box(s).as_array_of_cells()) {
            d.set(op(d.get(), s.get()));
        }
    }
}

/// Derived from the signed product, because the compiler recognises unsigned long multiplication
/// and replaces it with a slow library call.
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
