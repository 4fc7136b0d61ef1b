//! A gate's token arithmetic.

use crate::{freed, rng_from, thrown};
use napi::Result;
use napi::bindgen_prelude::Uint8Array;
use napi_derive::napi;

/// A cipher suite of RFC 9497.
#[napi]
pub enum Suite {
    /// `ristretto255-SHA512`.
    Ristretto255,
    /// `P384-SHA384`.
    P384,
}

/// One secret key. It cannot be read back out.
#[napi]
pub struct SecretKey(Option<postern_token::SecretKey>);

#[napi]
impl SecretKey {
    /// Derives the key from a secret seed.
    #[napi(constructor, catch_unwind)]
    pub fn new(suite: Suite, seed: &[u8]) -> Result<Self> {
        let key = match suite {
            Suite::Ristretto255 => postern_token::SecretKey::ristretto255(seed),
            Suite::P384 => postern_token::SecretKey::p384(seed),
        };
        Ok(Self(Some(key.map_err(thrown)?)))
    }

    /// The encoded public key.
    #[napi(catch_unwind)]
    pub fn public_key(&self) -> Result<Uint8Array> {
        Ok(self.key()?.public_key().into())
    }

    /// The evaluated elements and their proof. `entropy` is 32 fresh bytes from the system:
    /// using the same ones twice reveals the key.
    #[napi(catch_unwind)]
    pub fn evaluate(&self, blinded: &[u8], entropy: &[u8]) -> Result<Uint8Array> {
        Ok(self.key()?.blind_evaluate(blinded, &mut rng_from(entropy)?).map_err(thrown)?.into())
    }

    /// Whether `authenticator` is this key's output for `input`, compared in constant time.
    #[napi(catch_unwind)]
    pub fn check(&self, input: &[u8], authenticator: &[u8]) -> Result<bool> {
        Ok(self.key()?.verify(input, authenticator))
    }

    /// Erases the key without waiting for the garbage collector.
    #[napi]
    pub fn free(&mut self) {
        self.0 = None;
    }

    fn key(&self) -> Result<&postern_token::SecretKey> {
        self.0.as_ref().ok_or_else(freed)
    }
}
