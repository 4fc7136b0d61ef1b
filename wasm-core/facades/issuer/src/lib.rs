//! A gate's token arithmetic for JavaScript.

use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::SeedableRng;
use wasm_bindgen::prelude::*;

/// A cipher suite of RFC 9497.
#[wasm_bindgen]
pub enum Suite {
    /// `ristretto255-SHA512`.
    Ristretto255,
    /// `P384-SHA384`.
    P384,
}

/// One secret key. It cannot be read back out.
#[wasm_bindgen]
pub struct SecretKey(postern_token::SecretKey);

#[wasm_bindgen]
impl SecretKey {
    /// Derives the key from a secret seed.
    #[wasm_bindgen(constructor)]
    pub fn new(suite: Suite, seed: &[u8]) -> Result<Self, JsError> {
        Ok(Self(match suite {
            Suite::Ristretto255 => postern_token::SecretKey::ristretto255(seed)?,
            Suite::P384 => postern_token::SecretKey::p384(seed)?,
        }))
    }

    /// The encoded public key.
    #[wasm_bindgen(js_name = publicKey)]
    pub fn public_key(&self) -> Vec<u8> {
        self.0.public_key()
    }

    /// The evaluated elements and their proof. `entropy` is 32 fresh bytes from the system:
    /// using the same ones twice reveals the key.
    pub fn evaluate(&self, blinded: &[u8], entropy: &[u8]) -> Result<Vec<u8>, JsError> {
        let mut rng = ChaCha20Rng::from_seed(entropy.try_into()?);
        Ok(self.0.blind_evaluate(blinded, &mut rng)?)
    }

    /// Whether `authenticator` is this key's output for `input`, compared in constant time.
    pub fn check(&self, input: &[u8], authenticator: &[u8]) -> bool {
        self.0.verify(input, authenticator)
    }
}
