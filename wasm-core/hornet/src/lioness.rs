//! LIONESS (Anderson and Biham, 1996), a wide-block cipher: any change garbles the whole payload.

use crate::ciphers::{Key, apply_stream, prf, take, xor};

pub struct Lioness([Key; 4]);

impl Lioness {
    pub fn take(bytes: &mut &[u8]) -> Self {
        Self(std::array::from_fn(|_| take(bytes)))
    }

    pub fn encrypt(&self, block: &mut [u8]) {
        (0..4).for_each(|round| self.round(round, block));
    }

    pub fn decrypt(&self, block: &mut [u8]) {
        (0..4).rev().for_each(|round| self.round(round, block));
    }

    fn round(&self, round: usize, block: &mut [u8]) {
        let (left, right) = block.split_at_mut(size_of::<Key>());
        let mut key = self.0[round];
        if round.is_multiple_of(2) {
            xor(&mut key, left);
            apply_stream(&key, right);
        } else {
            xor(left, &prf::<32>(&key, &[right]));
        }
    }
}
