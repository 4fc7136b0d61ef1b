//! The generator's random numbers: bytes and 32-bit halves, cut from one SipHash stream.
//!
//! Each kind has a queue, which takes the next unused word when a draw finds it empty, and gives out
//! the high end first. Nearly all words become halves, so those are simply read in order.

use super::siphash::{self, Key};
use wide::bytemuck::cast;
use wide::u64x4;

/// A block takes about 35 words. To take 64 it would need some fifty draws to be repeated, which
/// is less likely than guessing a 128-bit key.
const WORDS_AHEAD: u8 = 64;

/// The current part of the stream, in a ring buffer of 256 halves that a `u8` can index.
pub struct RngBuffer {
    key: Key,
    halves: [u32; 256],
    words_made: u64,
}

impl RngBuffer {
    pub fn new(key: Key) -> Self {
        Self { key, halves: [0; 256], words_made: 0 }
    }

    #[inline(never)]
    fn extend_beyond(&mut self, half: u8) {
        let unused = ((2 * self.words_made) as u8).wrapping_sub(half) / 2;
        let end = self.words_made + u64::from(WORDS_AHEAD.saturating_sub(unused));
        let (key, mut made) = (self.key, self.words_made);
        let (fours, _) = self.halves.as_chunks_mut::<8>();
        while made < end {
            let words =
                siphash::stream_words(key, u64x4::splat(made) + u64x4::from_array([0, 1, 2, 3]));
            fours[made as usize / 4 % fours.len()] = cast(siphash::rotate_left::<32>(words));
            made += 4;
        }
        self.words_made = made;
    }
}

pub struct Rng<'a> {
    buffer: &'a mut RngBuffer,
    next_half: u8,
    /// The queue of bytes from the top down, and then a single bit that marks its end.
    bytes: u64,
}

const NO_BYTES: u64 = 1 << 63;

impl<'a> Rng<'a> {
    pub fn new(buffer: &'a mut RngBuffer) -> Self {
        Self { buffer, next_half: 0, bytes: NO_BYTES }
    }

    #[inline(always)]
    pub fn prepare_block(&mut self) {
        self.buffer.extend_beyond(self.next_half);
    }

    #[inline(always)]
    pub fn u32(&mut self) -> u32 {
        self.u32_if(true)
    }

    /// Unless `wanted`, the value stays in the queue.
    #[inline(always)]
    pub fn u32_if(&mut self, wanted: bool) -> u32 {
        let half = self.buffer.halves[usize::from(self.next_half)];
        self.next_half = self.next_half.wrapping_add(wanted.into());
        half
    }

    #[inline(always)]
    pub fn byte(&mut self) -> u8 {
        let (queue, sentinel) = match self.bytes {
            NO_BYTES => (self.take_word(), 0x80),
            bytes => (bytes, 0),
        };
        self.bytes = queue << 8 | sentinel;
        (queue >> 56) as u8
    }

    /// A half that is still queued in front of the word moves past the gap.
    #[inline(always)]
    fn take_word(&mut self) -> u64 {
        let (first, is_queued) = (self.next_half, self.next_half % 2);
        let halves = &mut self.buffer.halves;
        let high = usize::from(first.wrapping_add(is_queued) & !1);
        let word = u64::from(halves[high]) << 32 | u64::from(halves[high + 1]);
        halves[high + 1] = halves[usize::from(first)];
        self.next_half = first.wrapping_add(2);
        word
    }
}
