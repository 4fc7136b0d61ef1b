//! The generator's memory of what last wrote each register, so that it never repeats that write.

use super::program::Op;

/// One bit for each register.
pub type RegisterSet = u8;

/// The family and source of the last write to each register, a byte each, compared all at once.
pub struct Marks {
    bytes: u64,
    /// A high multiplication has a random 32-bit tag in place of a source.
    pub wide_tags: [u32; 8],
}

impl Marks {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

    pub fn new() -> Self {
        let unwritten = 0x7f;
        Self { bytes: unwritten * Self::EACH_BYTE, wide_tags: [0; 8] }
    }

    #[inline(always)]
    pub fn of(family: Op, source: u8) -> u8 {
        (family as u8) << 3 | source
    }

    #[inline(always)]
    pub fn set(&mut self, register: u8, mark: u8) {
        let shift = 8 * register;
        self.bytes = self.bytes & !(0xff << shift) | u64::from(mark) << shift;
    }

    #[inline(always)]
    pub fn holders(&self, mark: u8) -> RegisterSet {
        Self::bytes_equal_to(self.bytes, mark)
    }

    #[inline(always)]
    pub fn holders_of_family(&self, family: Op) -> RegisterSet {
        Self::bytes_equal_to(self.bytes & (0x78 * Self::EACH_BYTE), Self::of(family, 0))
    }

    #[inline(always)]
    pub fn holders_of_wide_tag(&self, tag: u32) -> RegisterSet {
        (0..8).fold(0, |set, register| set | u8::from(self.wide_tags[register] == tag) << register)
    }

    /// All bytes are below 0x80, so adding 0x7f sets the top bit of exactly those that differ.
    /// The multiplication gathers the eight top bits into one byte.
    #[inline(always)]
    fn bytes_equal_to(bytes: u64, value: u8) -> RegisterSet {
        let difference = bytes ^ (u64::from(value) * Self::EACH_BYTE);
        let equal = !(difference + 0x7f * Self::EACH_BYTE) & (0x80 * Self::EACH_BYTE);
        (equal.wrapping_mul(0x0002_0408_1020_4081) >> 56) as RegisterSet
    }
}
