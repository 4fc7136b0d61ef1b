//! ChaCha20 at its best: one key, and a buffer that stays in the cache.

use chacha20::ChaCha20;
use chacha20::cipher::{KeyIvInit, StreamCipher};
use std::hint::black_box;

#[unsafe(no_mangle)]
pub extern "C" fn encrypt(kibibytes: u32) {
    let mut cipher = ChaCha20::new(&black_box([1; 32]).into(), &[0; 12].into());
    let mut buffer = [0; 1024];
    for _ in 0..kibibytes {
        cipher.apply_keystream(black_box(&mut buffer));
    }
}
