//! Helpers for the other crates' tests and fuzz targets.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::SeedableRng;
use serde_json::Value;

/// A generator that gives the same numbers in every run.
pub fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// The bytes of a field written in hexadecimal. Commas between the parts of a batch are skipped.
pub fn bytes(field: &Value) -> Vec<u8> {
    hex::decode(field.as_str().unwrap().replace(',', "")).unwrap()
}
