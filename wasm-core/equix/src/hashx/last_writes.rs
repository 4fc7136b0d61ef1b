//! The last write to each register, which the generator must not repeat.

use super::register_set::RegisterSet;
use wide::{i16x8, u32x8};

/// Operations of one group could cancel or merge, so the generator keeps them apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OpGroup {
    UMulHigh,
    SMulHigh,
    Mul,
    AddOrSub,
    Xor,
    RotateRight,
    AddConst,
    XorConst,
}

/// The group and source of a write, repeated in a SIMD lane for each register.
#[derive(Clone, Copy)]
pub struct Write(i16x8);

impl Write {
    #[inline(always)]
    pub fn new(group: OpGroup, source: u8) -> Self {
        Self(i16x8::splat((group as i16) << 3 | i16::from(source)))
    }
}

/// The last write to each register.
pub struct LastWrites<'a> {
    lanes: i16x8,
    /// A high multiplication has a random tag in place of a source. Borrowed, because an array
    /// that is indexed in here would keep the whole generator out of the processor's registers.
    tags: &'a mut [u32; 8],
}

impl<'a> LastWrites<'a> {
    pub fn new(tags: &'a mut [u32; 8]) -> Self {
        Self { lanes: i16x8::splat(-1), tags }
    }

    #[inline(always)]
    pub fn set(&mut self, register: u8, Write(write): Write) {
        let numbers = i16x8::from_array([0, 1, 2, 3, 4, 5, 6, 7]);
        self.lanes = numbers.simd_eq(i16x8::splat(register.into())).select(write, self.lanes);
    }

    #[inline(always)]
    pub fn set_tag(&mut self, register: u8, tag: u32) {
        self.tags[usize::from(register % 8)] = tag;
    }

    #[inline(always)]
    pub fn matching(&self, Write(write): Write) -> RegisterSet {
        self.lanes.simd_eq(write).to_bitmask() as RegisterSet
    }

    /// Those last written by [`OpGroup::Mul`], from any source.
    #[inline(always)]
    pub fn products(&self) -> RegisterSet {
        (self.lanes >> 3u32).simd_eq(i16x8::splat(OpGroup::Mul as i16)).to_bitmask() as RegisterSet
    }

    #[inline(always)]
    pub fn matching_tag(&self, tag: u32) -> RegisterSet {
        u32x8::from_array(*self.tags).simd_eq(u32x8::splat(tag)).to_bitmask() as RegisterSet
    }
}
