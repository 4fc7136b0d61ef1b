//! The generator's randomness: bytes and 32-bit values cut from one stream of words.

use super::siphash::{self, State};

/// Nearly every program uses fewer words than this. They are computed in one tight loop.
const WORDS_AHEAD: usize = 576;

pub struct Stream {
    key: State,
    ahead: [u64; WORDS_AHEAD],
}

impl Stream {
    pub fn new(key: State) -> Self {
        let mut ahead = [0; WORDS_AHEAD];
        for (position, word) in (0..).zip(&mut ahead) {
            *word = siphash::stream_word(key, position);
        }
        Self { key, ahead }
    }

    #[inline(always)]
    fn word(&self, position: usize) -> u64 {
        match self.ahead.get(position) {
            Some(&word) => word,
            None => self.late_word(position),
        }
    }

    #[cold]
    #[inline(never)]
    fn late_word(&self, position: usize) -> u64 {
        siphash::stream_word(self.key, position as u64)
    }
}

/// Two queues over a [`Stream`]. Each takes the next unused word only when a draw finds it empty.
pub struct Draws<'a> {
    stream: &'a Stream,
    position: usize,
    bytes: Queue,
    halves: Queue,
}

#[derive(Default)]
struct Queue {
    word: u64,
    unread_bits: u32,
}

impl<'a> Draws<'a> {
    pub fn new(stream: &'a Stream) -> Self {
        Self { stream, position: 0, bytes: Queue::default(), halves: Queue::default() }
    }

    #[inline(always)]
    pub fn byte(&mut self) -> u8 {
        self.bytes.take(8, self.stream, &mut self.position) as u8
    }

    #[inline(always)]
    pub fn u32(&mut self) -> u32 {
        self.halves.take(32, self.stream, &mut self.position) as u32
    }
}

impl Queue {
    /// Refills without a branch: when a queue runs dry is too random to predict.
    #[inline(always)]
    fn take(&mut self, bits: u32, stream: &Stream, position: &mut usize) -> u64 {
        let empty = self.unread_bits == 0;
        let refill = u64::from(empty).wrapping_neg();
        self.word = (stream.word(*position) & refill) | (self.word & !refill);
        *position += usize::from(empty);
        self.unread_bits = self.unread_bits.wrapping_sub(bits) % 64;
        self.word >> self.unread_bits
    }
}
