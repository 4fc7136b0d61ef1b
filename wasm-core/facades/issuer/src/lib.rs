//! A gate's token arithmetic for JavaScript.

use postern_token::{Issuer, P384, Ristretto255};
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::SeedableRng;
use wasm_bindgen::prelude::*;

/// The info string that RFC 9578 gives for key derivation.
const KEY_INFO: &[u8] = b"PrivacyPass";

/// A cipher suite of RFC 9497.
#[wasm_bindgen]
pub enum Suite {
    /// `ristretto255-SHA512`.
    Ristretto255,
    /// `P384-SHA384`.
    P384,
}

enum AnyIssuer {
    Ristretto255(Issuer<Ristretto255>),
    P384(Issuer<P384>),
}

/// One secret key. It cannot be read back out.
#[wasm_bindgen]
pub struct SecretKey(AnyIssuer);

#[wasm_bindgen]
impl SecretKey {
    /// Derives the key from a secret seed.
    #[wasm_bindgen(constructor)]
    pub fn new(suite: Suite, seed: &[u8]) -> Result<Self, JsError> {
        Ok(Self(match suite {
            Suite::Ristretto255 => {
                AnyIssuer::Ristretto255(Issuer::derive_key_pair(seed, KEY_INFO)?)
            }
            Suite::P384 => AnyIssuer::P384(Issuer::derive_key_pair(seed, KEY_INFO)?),
        }))
    }

    /// The encoded public key.
    #[wasm_bindgen(js_name = publicKey)]
    pub fn public_key(&self) -> Vec<u8> {
        match &self.0 {
            AnyIssuer::Ristretto255(issuer) => issuer.public_key(),
            AnyIssuer::P384(issuer) => issuer.public_key(),
        }
    }

    /// The evaluated elements and their proof. `entropy` is 32 fresh bytes from the system:
    /// using the same ones twice reveals the key.
    pub fn evaluate(&self, blinded: &[u8], entropy: &[u8]) -> Result<Vec<u8>, JsError> {
        let mut rng = ChaCha20Rng::from_seed(entropy.try_into()?);
        Ok(match &self.0 {
            AnyIssuer::Ristretto255(issuer) => issuer.blind_evaluate(blinded, &mut rng)?,
            AnyIssuer::P384(issuer) => issuer.blind_evaluate(blinded, &mut rng)?,
        })
    }

    /// Whether `authenticator` is this key's output for `input`, compared in constant time.
    pub fn check(&self, input: &[u8], authenticator: &[u8]) -> bool {
        match &self.0 {
            AnyIssuer::Ristretto255(issuer) => issuer.verify(input, authenticator),
            AnyIssuer::P384(issuer) => issuer.verify(input, authenticator),
        }
    }
}
