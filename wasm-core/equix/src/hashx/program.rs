//! The shape that every accepted HashX program has: 16 blocks of 32 instructions.
//!
//! Position 1 of a block is a jump target and position 17 a branch to it. Neither touches a
//! register, so a [`Block`] keeps only the 30 instructions that do, and the branch's mask.

use core::ops::Range;

/// What an instruction does to its destination D, given its source S or its immediate.
/// The numbers are those of the test vectors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Op {
    /// The high word of the unsigned product D × S.
    UMulHigh = 0,
    /// The high word of the signed product D × S.
    SMulHigh = 1,
    /// The low word of D × S.
    #[default]
    Mul = 2,
    /// D − S.
    Sub = 3,
    /// D ^ S.
    Xor = 4,
    /// D + (S << immediate).
    AddShift = 5,
    /// D, rotated by the immediate.
    RotateRight = 6,
    /// D + immediate.
    AddConst = 7,
    /// D ^ immediate.
    XorConst = 8,
}

impl Op {
    /// Whether it reads S.
    pub fn has_source(self) -> bool {
        !matches!(self, Self::RotateRight | Self::AddConst | Self::XorConst)
    }
}

/// One step that changes a register.
#[derive(Clone, Copy, Debug, Default)]
pub struct Instruction {
    /// What it does.
    pub op: Op,
    /// The number of D.
    pub destination: u8,
    /// The number of S, if it has one.
    pub source: u8,
    /// Signed, because constants are sign-extended.
    pub immediate: i32,
}

/// A sixteenth of a program, with one branch.
#[derive(Clone, Copy, Default)]
pub struct Block {
    /// In the order in which they run.
    pub instructions: [Instruction; 30],
    /// An evaluation jumps, at most once, if the branch's input has none of these bits.
    pub branch_mask: u32,
}

/// The instructions between target and branch, which a jump runs once more.
pub const LOOP_BODY: Range<usize> = 1..16;

/// The high multiplication whose low 32 bits the branch tests. The generator counts its result as
/// unfinished until after the branch, so nothing overwrites it before then.
pub const BRANCH_INPUT: usize = 10;

/// The blocks run in order.
pub type Program = [Block; 16];
