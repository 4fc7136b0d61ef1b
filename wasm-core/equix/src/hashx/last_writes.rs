//! The generator's memory of what last wrote each register, so that it never repeats that write.

use super::register_set::RegisterSet;
use wide::{i16x8, u32x8};

/// Operations of one family could cancel or merge, so the generator keeps them apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    UMulHigh,
    SMulHigh,
    Mul,
    AddOrSub,
    Xor,
    RotateRight,
    AddConst,
    XorConst,
}

/// The family and source of a write, repeated for each register.
#[derive(Clone, Copy)]
pub struct Mark(i16x8);

impl Mark {
    #[inline(always)]
    pub fn new(family: Family, source: u8) -> Self {
        Self(i16x8::splat((family as i16) << 3 | i16::from(source)))
    }
}

/// The last write to each register.
pub struct Marks<'a> {
    lanes: i16x8,
    /// A high multiplication has a random tag in place of a source. Borrowed, because an array
    /// that is indexed in here would keep the whole generator out of the processor's registers.
    wide_tags: &'a mut [u32; 8],
}

impl<'a> Marks<'a> {
    pub fn new(wide_tags: &'a mut [u32; 8]) -> Self {
        Self { lanes: i16x8::splat(-1), wide_tags }
    }

    #[inline(always)]
    pub fn set(&mut self, register: u8, Mark(mark): Mark) {
        let numbers = i16x8::from_array([0, 1, 2, 3, 4, 5, 6, 7]);
        self.lanes = numbers.simd_eq(i16x8::splat(register.into())).select(mark, self.lanes);
    }

    #[inline(always)]
    pub fn set_wide_tag(&mut self, register: u8, tag: u32) {
        self.wide_tags[usize::from(register % 8)] = tag;
    }

    #[inline(always)]
    pub fn holders(&self, Mark(mark): Mark) -> RegisterSet {
        self.lanes.simd_eq(mark).to_bitmask() as RegisterSet
    }

    /// Those last written by [`Family::Mul`], from any source.
    #[inline(always)]
    pub fn products(&self) -> RegisterSet {
        (self.lanes >> 3u32).simd_eq(i16x8::splat(Family::Mul as i16)).to_bitmask() as RegisterSet
    }

    #[inline(always)]
    pub fn holders_of_wide_tag(&self, tag: u32) -> RegisterSet {
        u32x8::from_array(*self.wide_tags).simd_eq(u32x8::splat(tag)).to_bitmask() as RegisterSet
    }
}
