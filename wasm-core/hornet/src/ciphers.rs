//! The three primitives: keyed BLAKE3, ChaCha20 and X25519.

use crate::Error;
use chacha20::ChaCha20;
use chacha20::cipher::{KeyIvInit, StreamCipher};
use curve25519_dalek::MontgomeryPoint;
use rand_core::CryptoRngCore;
use subtle::ConstantTimeEq;

pub type Key = [u8; 32];
pub const MAC_BYTES: usize = 16;

/// Keyed BLAKE3 of the concatenated parts, used as both MAC and key derivation function.
pub fn prf<const LENGTH: usize>(key: &Key, parts: &[&[u8]]) -> [u8; LENGTH] {
    let mut hasher = blake3::Hasher::new_keyed(key);
    for part in parts {
        hasher.update(part);
    }
    let mut output = [0; LENGTH];
    hasher.finalize_xof().fill(&mut output);
    output
}

pub fn check_mac(expected: [u8; MAC_BYTES], given: &[u8]) -> Result<(), Error> {
    bool::from(expected.ct_eq(given)).then_some(()).ok_or(Error::Altered)
}

/// XORs with the ChaCha20 key stream. The nonce is zero, so a key must encrypt only one text.
pub fn apply_stream(key: &Key, bytes: &mut [u8]) {
    ChaCha20::new(key.into(), &[0; 12].into()).apply_keystream(bytes);
}

pub fn xor(bytes: &mut [u8], mask: &[u8]) {
    bytes.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
}

pub fn public_key(secret: &Key) -> Key {
    MontgomeryPoint::mul_base_clamped(*secret).0
}

pub fn x25519(secret: &Key, point: &Key) -> Result<Key, Error> {
    let product = MontgomeryPoint(*point).mul_clamped(*secret).0;
    if product.ct_eq(&[0; 32]).into() { Err(Error::WeakKey) } else { Ok(product) }
}

pub fn random<const LENGTH: usize>(rng: &mut impl CryptoRngCore) -> [u8; LENGTH] {
    let mut bytes = [0; LENGTH];
    rng.fill_bytes(&mut bytes);
    bytes
}

/// Splits a field off the front. Callers' lengths are constants, so it is always there.
pub fn take<const LENGTH: usize>(bytes: &mut &[u8]) -> [u8; LENGTH] {
    let (field, rest) = bytes.split_first_chunk().expect("a layout fits its buffer");
    *bytes = rest;
    *field
}
