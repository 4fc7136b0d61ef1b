//! Runs a program on many inputs at once, with no generated code.
//!
//! Each instruction is decoded once and applied along whole rows, in loops that the compiler
//! turns into simd128. The few lanes that jump in a block repeat its span in a side batch.

use super::Batch;
use super::program::{Instruction, Op, PROBE, Program, SPAN};
use std::cell::Cell;

pub fn run<const LANES: usize>(program: &Program, batch: &mut Batch<LANES>) {
    let mut has_jumped = [false; LANES];
    let mut jumping = [0; LANES];
    let mut side = [[0; LANES]; 8];

    for block in program {
        let instructions = &block.instructions;
        execute_all(&instructions[..SPAN.end], batch);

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
        execute_all(&instructions[SPAN.end..], batch);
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
    for instruction in span {
        execute(instruction, side, lanes.len());
    }
    for (row, side_row) in batch.iter_mut().zip(side.iter()) {
        for (&lane, &value) in lanes.iter().zip(side_row) {
            row[lane] = value;
        }
    }
}

#[inline(never)]
fn execute_all<const LANES: usize>(instructions: &[Instruction], batch: &mut Batch<LANES>) {
    for instruction in instructions {
        execute(instruction, batch, LANES);
    }
}

#[inline(always)]
fn execute<const LANES: usize>(instruction: &Instruction, batch: &mut Batch<LANES>, lanes: usize) {
    // Cells, because a high multiplication may have the same row on both sides.
    let rows = Cell::from_mut(batch).as_array_of_cells();
    let row = |register: u8| &rows[usize::from(register % 8)].as_array_of_cells()[..lanes];
    let rows = (row(instruction.destination), row(instruction.source));
    let amount = instruction.immediate.cast_unsigned();
    let constant = i64::from(instruction.immediate).cast_unsigned();
    match instruction.op {
        Op::UMulHigh => apply(rows, unsigned_mul_high),
        Op::SMulHigh => apply(rows, signed_mul_high),
        Op::Mul => apply(rows, u64::wrapping_mul),
        Op::Sub => apply(rows, u64::wrapping_sub),
        Op::Xor => apply(rows, |d, s| d ^ s),
        Op::AddShift => apply(rows, |d, s| d.wrapping_add(s << amount)),
        Op::RotateRight => apply(rows, |d, _| d.rotate_right(amount)),
        Op::AddConst => apply(rows, |d, _| d.wrapping_add(constant)),
        Op::XorConst => apply(rows, |d, _| d ^ constant),
    }
}

#[inline(always)]
fn apply((destination, source): (&[Cell<u64>], &[Cell<u64>]), op: impl Fn(u64, u64) -> u64) {
    for (d, s) in destination.iter().zip(source) {
        d.set(op(d.get(), s.get()));
    }
}

const LOW_HALF: u64 = 0xffff_ffff;

/// Built from 32-bit halves: in WebAssembly a `u128` product is a library call.
#[inline(always)]
fn unsigned_mul_high(a: u64, b: u64) -> u64 {
    let (a_high, a_low, b_high, b_low) = (a >> 32, a & LOW_HALF, b >> 32, b & LOW_HALF);
    let first = a_high * b_low + ((a_low * b_low) >> 32);
    let second = a_low * b_high + (first & LOW_HALF);
    a_high * b_high + (first >> 32) + (second >> 32)
}

#[inline(always)]
fn signed_mul_high(a: u64, b: u64) -> u64 {
    let if_negative = |word: u64| (word.cast_signed() >> 63).cast_unsigned();
    unsigned_mul_high(a, b).wrapping_sub(if_negative(a) & b).wrapping_sub(if_negative(b) & a)
}
