//! Turns a key into a program.
//!
//! HashX defines its generator by simulating a processor with three ports. A simulation that
//! ever stalls ends in rejection, and one that never stalls issues the same kinds of instruction
//! in the same cycles every time. So this generator follows that fixed schedule, tracks only when
//! each register is ready, and rejects the seed where the simulation would stall.
//!
//! It is most of a verifier's work, so it branches only on what is rare or fixed.

use super::RejectedSeed;
use super::last_writes::{LastWrites, OpGroup, Write};
use super::program::{Block, Instruction, Op, Program};
use super::register_set::{RegisterSet, member};
use super::rng::{Rng, RngBuffer};
use super::siphash::Key;

/// Each cycle starts with a multiplication. The variants are named for what follows it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cycle {
    Target,
    Branch,
    /// The multiplication is a high one.
    OneAluOp,
    TwoAluOps,
}

const SCHEDULE: [Cycle; 12] = {
    use Cycle::{Branch, OneAluOp as One, Target, TwoAluOps as Two};
    [Target, Two, Two, Two, One, Two, Branch, Two, One, Two, Two, Two]
};

#[derive(Clone, Copy)]
struct AluOp {
    op: Op,
    group: OpGroup,
    /// The mask that turns a random number into its immediate, or 0 if it has none.
    immediate_bits: u32,
    /// Every register if it takes a source, and otherwise none.
    sources: RegisterSet,
    never_writes: RegisterSet,
}

/// A first try draws from all eight; a second from the first four, which need no source.
static ALU_OPS: [AluOp; 8] = {
    const fn constant(op: Op, group: OpGroup, immediate_bits: u32) -> AluOp {
        AluOp { op, group, immediate_bits, sources: 0, never_writes: 0 }
    }
    const fn binary(op: Op, group: OpGroup) -> AluOp {
        AluOp { sources: !0, ..constant(op, group, 0) }
    }
    let rotate = constant(Op::RotateRight, OpGroup::RotateRight, 63);
    let xor_const = constant(Op::XorConst, OpGroup::XorConst, !0);
    let add_const = constant(Op::AddConst, OpGroup::AddConst, !0);
    let (sub, xor) = (binary(Op::Sub, OpGroup::AddOrSub), binary(Op::Xor, OpGroup::Xor));
    // x86 cannot use r5 as the base of a short `lea`.
    let add_shift = AluOp { op: Op::AddShift, immediate_bits: 3, never_writes: 1 << 5, ..sub };
    [rotate, xor_const, add_const, add_const, sub, xor, xor_const, add_shift]
};

#[inline(never)]
pub fn generate(key: Key, program: &mut Program) -> Result<(), RejectedSeed> {
    let (mut buffer, mut tags) = (RngBuffer::new(key), [0; 8]);
    let mut generator =
        Generator { rng: Rng::new(&mut buffer), busy: 0, writes: LastWrites::new(&mut tags) };
    program.iter_mut().try_for_each(|block| generator.fill(block)).ok_or(RejectedSeed)
}

struct Generator<'a> {
    rng: Rng<'a>,
    /// Byte n is the set of registers whose value is still being computed n cycles from now.
    busy: u32,
    writes: LastWrites<'a>,
}

impl Generator<'_> {
    #[inline(always)]
    fn fill(&mut self, block: &mut Block) -> Option<()> {
        self.rng.prepare_block();
        let mut slots = block.instructions.iter_mut();
        // Unrolled, this loop would not fit in the processor's cache of decoded instructions.
        for &cycle in core::hint::black_box(&SCHEDULE[..]) {
            let slot = slots.next()?;
            match cycle {
                Cycle::OneAluOp => retry_once(|_| self.mul_high(slot))?,
                _ => retry_once(|retrying| self.mul(slot, retrying))?,
            };
            let alu_ops = match cycle {
                Cycle::Target => 0,
                Cycle::Branch => {
                    block.branch_mask = self.branch_mask();
                    0
                }
                Cycle::OneAluOp => 1,
                Cycle::TwoAluOps => 2,
            };
            let mut previous = OpGroup::Mul;
            for _ in 0..alu_ops {
                let slot = slots.next()?;
                retry_once(|retrying| self.alu(slot, retrying, &mut previous))?;
            }
            self.busy >>= 8;
        }
        Some(())
    }

    #[inline(always)]
    fn mul(&mut self, slot: &mut Instruction, retrying: bool) -> Option<()> {
        let source = self.source(!0);
        (slot.op, slot.source) = (Op::Mul, source);
        let write = Write::new(OpGroup::Mul, source);
        let excluded = if retrying { self.writes.matching(write) } else { self.writes.products() };
        slot.destination = self.destination(excluded | 1 << source, write, 3)?;
        Some(())
    }

    #[inline(always)]
    fn mul_high(&mut self, slot: &mut Instruction) -> Option<()> {
        let (op, group) = match self.rng.byte() % 2 {
            0 => (Op::SMulHigh, OpGroup::SMulHigh),
            _ => (Op::UMulHigh, OpGroup::UMulHigh),
        };
        let tag = self.rng.u32();
        (slot.op, slot.source) = (op, self.source(!0));
        let write = Write::new(group, 0);
        let excluded = self.writes.matching(write) & self.writes.matching_tag(tag);
        slot.destination = self.destination(excluded, write, 4)?;
        self.writes.set_tag(slot.destination, tag);
        Some(())
    }

    #[inline(always)]
    fn alu(
        &mut self,
        slot: &mut Instruction,
        retrying: bool,
        previous: &mut OpGroup,
    ) -> Option<()> {
        let alu = loop {
            let alu = &ALU_OPS[usize::from(self.rng.byte() % if retrying { 4 } else { 8 })];
            if alu.group != *previous {
                break alu;
            }
        };
        (slot.op, *previous) = (alu.op, alu.group);
        slot.immediate = loop {
            let value = self.rng.u32_if(alu.immediate_bits != 0) & alu.immediate_bits;
            // Without a source, an immediate of zero would do nothing.
            if value | u32::from(alu.sources) != 0 {
                break value.cast_signed();
            }
        };
        let source = self.source(alu.sources);
        slot.source = source;
        let write = Write::new(alu.group, source);
        let excluded = self.writes.matching(write) | alu.never_writes | 1 << source & alu.sources;
        slot.destination = self.destination(excluded, write, 1)?;
        Some(())
    }

    #[inline(always)]
    fn branch_mask(&mut self) -> u32 {
        let mut mask = 0u32;
        while mask.count_ones() < 4 {
            mask |= 1 << (self.rng.byte() % 32);
        }
        mask
    }

    /// Picks a source. If `sources` is empty, returns 0 and uses no random number. At least three
    /// registers are always ready.
    #[inline(always)]
    fn source(&mut self, sources: RegisterSet) -> u8 {
        let ready = !self.busy as RegisterSet;
        member(ready, self.rng.u32_if(sources != 0)) & sources
    }

    /// Picks a destination and records the write. A single candidate uses no random number.
    #[inline(always)]
    fn destination(&mut self, excluded: RegisterSet, write: Write, latency: u32) -> Option<u8> {
        let candidates = !(self.busy as RegisterSet | excluded);
        if candidates == 0 {
            return None;
        }
        let register = member(candidates, self.rng.u32_if(candidates.count_ones() > 1));
        self.busy |= (0x0101_0101 >> (32 - 8 * latency)) << register;
        self.writes.set(register, write);
        Some(register)
    }
}

/// An instruction that finds no destination is generated again, once.
#[inline(always)]
fn retry_once(mut attempt: impl FnMut(bool) -> Option<()>) -> Option<()> {
    attempt(false).or_else(|| attempt(true))
}
