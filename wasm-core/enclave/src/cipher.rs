//! XChaCha20-Poly1305 under a random nonce, since a host can make the enclave use a key twice.

use crate::take;
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use rand_core::CryptoRngCore;

pub struct Cipher(XChaCha20Poly1305);

impl Cipher {
    pub fn new(key: [u8; 32]) -> Self {
        Self(XChaCha20Poly1305::new(&key.into()))
    }

    /// The nonce (24 bytes), the ciphertext and the tag (16).
    pub fn seal(&self, msg: &[u8], aad: &[u8], rng: &mut impl CryptoRngCore) -> Vec<u8> {
        let mut nonce = [0; 24];
        rng.fill_bytes(&mut nonce);
        let sealed = self.0.encrypt(&nonce.into(), Payload { msg, aad });
        [&nonce[..], &sealed.expect("a message is far shorter than the cipher's limit")].concat()
    }

    pub fn open(&self, mut sealed: &[u8], aad: &[u8]) -> Option<Vec<u8>> {
        let nonce: [u8; 24] = take(&mut sealed).ok()?;
        self.0.decrypt(&nonce.into(), Payload { msg: sealed, aad }).ok()
    }
}
