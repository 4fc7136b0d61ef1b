//! A visitor's token arithmetic for JavaScript: type 0x0005 only, to keep the download small.

use postern_token::Ristretto255;
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::SeedableRng;
use wasm_bindgen::prelude::*;

const INPUT_BYTES: usize = 98;

/// Token inputs on their way to the issuer.
#[wasm_bindgen]
pub struct BlindedBatch(postern_token::BlindedBatch<Ristretto255>);

#[wasm_bindgen]
impl BlindedBatch {
    /// Blinds `inputs`, 98 bytes each. `entropy` is 32 fresh bytes from the system.
    #[wasm_bindgen(constructor)]
    pub fn new(inputs: &[u8], entropy: &[u8]) -> Result<Self, JsError> {
        let mut rng = ChaCha20Rng::from_seed(entropy.try_into()?);
        let inputs = inputs.chunks(INPUT_BYTES).map(Vec::from).collect();
        Ok(Self(postern_token::BlindedBatch::new(inputs, &mut rng)?))
    }

    /// The serialized blinded elements, for the issuer.
    pub fn elements(&self) -> Vec<u8> {
        self.0.elements().to_vec()
    }

    /// Checks the proof and returns the authenticators. The batch is gone afterwards.
    pub fn finalize(self, public_key: &[u8], evaluation: &[u8]) -> Result<Vec<u8>, JsError> {
        Ok(self.0.finalize(public_key, evaluation)?)
    }
}
