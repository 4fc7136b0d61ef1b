//! The `issuer` and `table` modules of `facades/`, as an add-on for Node. They have the same
//! interface and give the same bytes, with the processor's own instructions.

pub mod issuer;
pub mod table;

use napi::{Error, Result};
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::SeedableRng;

/// One heap for all threads. With the C library's arenas, each thread that has ever built a segment
/// keeps room for its rows.
#[global_allocator]
static HEAP: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;

fn thrown(error: impl ToString) -> Error {
    Error::from_reason(error.to_string())
}

fn freed() -> Error {
    thrown("the object has been freed")
}

fn rng_from(entropy: &[u8]) -> Result<ChaCha20Rng> {
    Ok(ChaCha20Rng::from_seed(entropy.try_into().map_err(thrown)?))
}
