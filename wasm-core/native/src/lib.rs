//! The `issuer` and `table` modules of `facades/`, as an add-on for Node. They have the same
//! interface and give the same bytes, with the processor's own instructions.

pub mod issuer;
pub mod table;

use napi::{Error, Result};
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::SeedableRng;

fn thrown(error: impl ToString) -> Error {
    Error::from_reason(error.to_string())
}

fn freed() -> Error {
    thrown("the object has been freed")
}

fn rng_from(entropy: &[u8]) -> Result<ChaCha20Rng> {
    Ok(ChaCha20Rng::from_seed(entropy.try_into().map_err(thrown)?))
}
