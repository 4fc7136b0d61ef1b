//! Turns a key into a program.
//!
//! HashX defines its generator by simulating a processor with three ports. A simulation that
//! ever stalls ends in rejection, and one that never stalls issues the same kinds of instruction
//! in the same cycles every time. So this generator follows that fixed schedule, tracks only when
//! each register is ready, and rejects the seed where the simulation would stall.

use super::RejectedSeed;
use super::draws::{Draws, Stream};
use super::marks::{Marks, RegisterSet};
use super::program::{Block, Instruction, Op, Program};
use super::siphash::State;

#[derive(Clone, Copy)]
enum Slot {
    Mul,
    MulHigh,
    Filler,
    Target,
    Branch,
}

/// A block, one row for each cycle.
const SCHEDULE: [&[Slot]; 12] = {
    use Slot::*;
    const PLAIN: &[Slot] = &[Mul, Filler, Filler];
    const WIDE: &[Slot] = &[MulHigh, Filler];
    const TARGET: &[Slot] = &[Mul, Target];
    const BRANCH: &[Slot] = &[Mul, Branch];
    [TARGET, PLAIN, PLAIN, PLAIN, WIDE, PLAIN, BRANCH, PLAIN, WIDE, PLAIN, PLAIN, PLAIN]
};

/// A first try draws from all eight; a second from the first four, which need no source.
const FILLERS: [Op; 8] = [
    Op::RotateRight,
    Op::XorConst,
    Op::AddConst,
    Op::AddConst,
    Op::Sub,
    Op::Xor,
    Op::XorConst,
    Op::AddShift,
];

/// `AddShift` never writes r5, which x86 cannot use as the base of a short `lea`.
const R5: RegisterSet = 1 << 5;

/// For each set, its members in ascending order.
static MEMBERS: [[u8; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut entry = 0;
    while entry < 256 * 8 {
        let (set, register) = (entry / 8, entry % 8);
        if set >> register & 1 == 1 {
            table[set][(set & ((1 << register) - 1)).count_ones() as usize] = register as u8;
        }
        entry += 1;
    }
    table
};

pub fn generate(key: State) -> Result<Program, RejectedSeed> {
    let stream = Stream::new(key);
    let mut generator = Generator {
        draws: Draws::new(&stream),
        busy: 0,
        marks: Marks::new(),
        previous_family: Op::Mul,
    };
    let mut program = Program::default();
    for block in &mut program {
        generator.fill(block).ok_or(RejectedSeed)?;
    }
    Ok(program)
}

struct Generator<'a> {
    draws: Draws<'a>,
    /// Byte n is the set of registers whose value is still being computed n cycles from now.
    busy: u32,
    marks: Marks,
    previous_family: Op,
}

impl Generator<'_> {
    #[inline(always)]
    fn fill(&mut self, block: &mut Block) -> Option<()> {
        let mut filled = 0;
        for cycle in SCHEDULE {
            for &slot in cycle {
                block.instructions[filled] = match slot {
                    Slot::Mul => self.twice(Self::mul)?,
                    Slot::MulHigh => self.twice(Self::mul_high)?,
                    Slot::Filler => self.twice(Self::filler)?,
                    Slot::Target => continue,
                    Slot::Branch => {
                        block.branch_mask = self.branch_mask();
                        continue;
                    }
                };
                filled += 1;
            }
            self.busy >>= 8;
            // Each cycle opens with a multiplication, which no filler is related to.
            self.previous_family = Op::Mul;
        }
        Some(())
    }

    /// An instruction that finds no destination is drawn afresh, once.
    #[inline(always)]
    fn twice(
        &mut self,
        attempt: impl Fn(&mut Self, bool) -> Option<Instruction>,
    ) -> Option<Instruction> {
        attempt(self, false).or_else(|| attempt(self, true))
    }

    #[inline(always)]
    fn mul(&mut self, retrying: bool) -> Option<Instruction> {
        let source = self.pick(self.available())?;
        let mark = Marks::of(Op::Mul, source);
        let barred =
            if retrying { self.marks.holders(mark) } else { self.marks.holders_of_family(Op::Mul) };
        let destination = self.claim(barred | 1 << source, mark, 3)?;
        Some(Instruction { op: Op::Mul, destination, source, immediate: 0 })
    }

    #[inline(always)]
    fn mul_high(&mut self, _retrying: bool) -> Option<Instruction> {
        let op = [Op::SMulHigh, Op::UMulHigh][usize::from(self.draws.byte() % 2)];
        let tag = self.draws.u32();
        let source = self.pick(self.available())?;
        let mark = Marks::of(op, 0);
        let barred = self.marks.holders(mark) & self.marks.holders_of_wide_tag(tag);
        let destination = self.claim(barred, mark, 4)?;
        self.marks.wide_tags[usize::from(destination % 8)] = tag;
        Some(Instruction { op, destination, source, immediate: 0 })
    }

    #[inline(always)]
    fn filler(&mut self, retrying: bool) -> Option<Instruction> {
        let op = self.filler_op(retrying);
        let (mut source, mut immediate, mut barred) = (0, 0, 0);
        match op {
            Op::RotateRight => immediate = self.nonzero(63),
            Op::AddConst | Op::XorConst => immediate = self.nonzero(u32::MAX),
            _ => {
                if op == Op::AddShift {
                    immediate = (self.draws.u32() % 4).cast_signed();
                    barred = R5;
                }
                source = self.pick(self.available())?;
                barred |= 1 << source;
            }
        }
        let mark = Marks::of(family(op), source);
        let destination = self.claim(barred | self.marks.holders(mark), mark, 1)?;
        Some(Instruction { op, destination, source, immediate })
    }

    #[inline(always)]
    fn filler_op(&mut self, retrying: bool) -> Op {
        let choices = if retrying { 4 } else { 8 };
        loop {
            let op = FILLERS[usize::from(self.draws.byte() % choices)];
            if family(op) != self.previous_family {
                self.previous_family = family(op);
                return op;
            }
        }
    }

    #[inline(always)]
    fn nonzero(&mut self, mask: u32) -> i32 {
        loop {
            let value = self.draws.u32() & mask;
            if value != 0 {
                return value.cast_signed();
            }
        }
    }

    #[inline(always)]
    fn branch_mask(&mut self) -> u32 {
        let mut mask = 0u32;
        while mask.count_ones() < 4 {
            mask |= 1 << (self.draws.byte() % 32);
        }
        mask
    }

    #[inline(always)]
    fn available(&self) -> RegisterSet {
        !self.busy as RegisterSet
    }

    /// A set of one costs no draw.
    #[inline(always)]
    fn pick(&mut self, set: RegisterSet) -> Option<u8> {
        let rank = match set.count_ones() {
            0 => return None,
            1 => 0,
            size => self.draws.u32() % size,
        };
        Some(MEMBERS[usize::from(set)][rank as usize % 8])
    }

    /// Picks a destination and records the write to it.
    #[inline(always)]
    fn claim(&mut self, barred: RegisterSet, mark: u8, latency: u32) -> Option<u8> {
        let register = self.pick(self.available() & !barred)?;
        self.busy |= (0x0101_0101 >> (32 - 8 * latency)) << register;
        self.marks.set(register, mark);
        Some(register)
    }
}

/// Operations of one family could cancel or merge, so the generator keeps them apart.
#[inline(always)]
fn family(op: Op) -> Op {
    if op == Op::AddShift { Op::Sub } else { op }
}
