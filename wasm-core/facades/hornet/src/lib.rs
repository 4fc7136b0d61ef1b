//! Relays, their links and their clients, for JavaScript.
//!
//! Each `entropy` is 32 fresh bytes from the system, and each `now` is in Unix seconds.

mod link;
mod node;
mod source;

use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::SeedableRng;
use wasm_bindgen::JsError;

fn seeded(entropy: &[u8]) -> Result<ChaCha20Rng, JsError> {
    Ok(ChaCha20Rng::from_seed(entropy.try_into()?))
}
