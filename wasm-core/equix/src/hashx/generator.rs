//! Turns a key into a program.
//!
//! HashX defines its generator by simulating a processor with three ports. A simulation that
//! ever stalls ends in rejection, and one that never stalls issues the same kinds of instruction
//! in the same cycles every time. So this generator follows that fixed schedule, tracks only when
//! each register is ready, and rejects the seed where the simulation would stall.
//!
//! It is most of a verifier's work, so it branches only on what is rare or fixed.

use super::RejectedSeed;
use super::last_writes::{Family, Mark, Marks};
use super::program::{Block, Instruction, Op, Program};
use super::register_set::{RegisterSet, member};
use super::rng::{Draws, Window};
use super::siphash::Key;

/// Each cycle opens with a multiplication. These are named for what follows it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cycle {
    Target,
    Branch,
    /// The multiplication is a high one.
    OneFiller,
    TwoFillers,
}

const SCHEDULE: [Cycle; 12] = {
    use Cycle::{Branch, OneFiller as One, Target, TwoFillers as Two};
    [Target, Two, Two, Two, One, Two, Branch, Two, One, Two, Two, Two]
};

#[derive(Clone, Copy)]
struct Filler {
    op: Op,
    family: Family,
    /// The bits of a draw that make its immediate, if it has one.
    immediate_bits: u32,
    /// Every register if it takes a source, and otherwise none.
    sources: RegisterSet,
    never_writes: RegisterSet,
}

/// A first try draws from all eight; a second from the first four, which need no source.
static FILLERS: [Filler; 8] = {
    const fn constant(op: Op, family: Family, immediate_bits: u32) -> Filler {
        Filler { op, family, immediate_bits, sources: 0, never_writes: 0 }
    }
    const fn binary(op: Op, family: Family) -> Filler {
        Filler { sources: !0, ..constant(op, family, 0) }
    }
    let rotate = constant(Op::RotateRight, Family::RotateRight, 63);
    let xor_const = constant(Op::XorConst, Family::XorConst, !0);
    let add_const = constant(Op::AddConst, Family::AddConst, !0);
    let (sub, xor) = (binary(Op::Sub, Family::AddOrSub), binary(Op::Xor, Family::Xor));
    // x86 cannot use r5 as the base of a short `lea`.
    let add_shift = Filler { op: Op::AddShift, immediate_bits: 3, never_writes: 1 << 5, ..sub };
    [rotate, xor_const, add_const, add_const, sub, xor, xor_const, add_shift]
};

#[inline(never)]
pub fn generate(key: Key, program: &mut Program) -> Result<(), RejectedSeed> {
    let (mut window, mut wide_tags) = (Window::new(key), [0; 8]);
    let mut generator =
        Generator { draws: Draws::new(&mut window), busy: 0, marks: Marks::new(&mut wide_tags) };
    program.iter_mut().try_for_each(|block| generator.fill(block)).ok_or(RejectedSeed)
}

struct Generator<'a> {
    draws: Draws<'a>,
    /// Byte n is the set of registers whose value is still being computed n cycles from now.
    busy: u32,
    marks: Marks<'a>,
}

impl Generator<'_> {
    #[inline(always)]
    fn fill(&mut self, block: &mut Block) -> Option<()> {
        self.draws.prepare_block();
        let mut slots = block.instructions.iter_mut();
        // Unrolled, this loop would not fit in the processor's cache of decoded instructions.
        for &cycle in std::hint::black_box(&SCHEDULE[..]) {
            let slot = slots.next()?;
            match cycle {
                Cycle::OneFiller => twice(|_| self.mul_high(slot))?,
                _ => twice(|retrying| self.mul(slot, retrying))?,
            };
            let fillers = match cycle {
                Cycle::Target => 0,
                Cycle::Branch => {
                    block.branch_mask = self.branch_mask();
                    0
                }
                Cycle::OneFiller => 1,
                Cycle::TwoFillers => 2,
            };
            let mut previous = Family::Mul;
            for _ in 0..fillers {
                let slot = slots.next()?;
                twice(|retrying| self.filler(slot, retrying, &mut previous))?;
            }
            self.busy >>= 8;
        }
        Some(())
    }

    #[inline(always)]
    fn mul(&mut self, slot: &mut Instruction, retrying: bool) -> Option<()> {
        let source = self.source(!0);
        (slot.op, slot.source) = (Op::Mul, source);
        let mark = Mark::new(Family::Mul, source);
        let barred = if retrying { self.marks.holders(mark) } else { self.marks.products() };
        slot.destination = self.claim(barred | 1 << source, mark, 3)?;
        Some(())
    }

    #[inline(always)]
    fn mul_high(&mut self, slot: &mut Instruction) -> Option<()> {
        let (op, family) = match self.draws.byte() % 2 {
            0 => (Op::SMulHigh, Family::SMulHigh),
            _ => (Op::UMulHigh, Family::UMulHigh),
        };
        let tag = self.draws.u32();
        (slot.op, slot.source) = (op, self.source(!0));
        let mark = Mark::new(family, 0);
        let barred = self.marks.holders(mark) & self.marks.holders_of_wide_tag(tag);
        slot.destination = self.claim(barred, mark, 4)?;
        self.marks.set_wide_tag(slot.destination, tag);
        Some(())
    }

    #[inline(always)]
    fn filler(
        &mut self,
        slot: &mut Instruction,
        retrying: bool,
        previous: &mut Family,
    ) -> Option<()> {
        let filler = loop {
            let filler = &FILLERS[usize::from(self.draws.byte() % if retrying { 4 } else { 8 })];
            if filler.family != *previous {
                break filler;
            }
        };
        (slot.op, *previous) = (filler.op, filler.family);
        slot.immediate = loop {
            let value = self.draws.u32_if(filler.immediate_bits != 0) & filler.immediate_bits;
            // Without a source, an immediate of zero would do nothing.
            if value | u32::from(filler.sources) != 0 {
                break value.cast_signed();
            }
        };
        let source = self.source(filler.sources);
        slot.source = source;
        let mark = Mark::new(filler.family, source);
        let barred = self.marks.holders(mark) | filler.never_writes | 1 << source & filler.sources;
        slot.destination = self.claim(barred, mark, 1)?;
        Some(())
    }

    #[inline(always)]
    fn branch_mask(&mut self) -> u32 {
        let mut mask = 0u32;
        while mask.count_ones() < 4 {
            mask |= 1 << (self.draws.byte() % 32);
        }
        mask
    }

    /// Register 0, at no draw, if `sources` is empty. At least three registers are always ready.
    #[inline(always)]
    fn source(&mut self, sources: RegisterSet) -> u8 {
        let ready = !self.busy as RegisterSet;
        member(ready, self.draws.u32_if(sources != 0)) & sources
    }

    /// Picks a destination, at no draw if there is no choice, and records the write to it.
    #[inline(always)]
    fn claim(&mut self, barred: RegisterSet, mark: Mark, latency: u32) -> Option<u8> {
        let candidates = !(self.busy as RegisterSet | barred);
        if candidates == 0 {
            return None;
        }
        let register = member(candidates, self.draws.u32_if(candidates.count_ones() > 1));
        self.busy |= (0x0101_0101 >> (32 - 8 * latency)) << register;
        self.marks.set(register, mark);
        Some(register)
    }
}

/// An instruction that finds no destination is drawn afresh, once.
#[inline(always)]
fn twice(mut attempt: impl FnMut(bool) -> Option<()>) -> Option<()> {
    attempt(false).or_else(|| attempt(true))
}
