//! The client's side of a private lookup, for JavaScript.

use postern_pir::{Crs, Layout, Lookup};
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::SeedableRng;
use std::sync::LazyLock;
use wasm_bindgen::prelude::*;

static CRS: LazyLock<Crs> = LazyLock::new(Crs::default);

/// One query, and the secret that opens its response.
#[wasm_bindgen]
pub struct Query {
    lookup: Lookup,
    request: Vec<u8>,
}

#[wasm_bindgen]
impl Query {
    /// `entropy` is 32 fresh bytes from the system: using the same ones twice reveals both keys.
    #[wasm_bindgen(constructor)]
    pub fn new(layout: &[u8], key: &[u8], entropy: &[u8]) -> Result<Self, JsError> {
        let mut rng = ChaCha20Rng::from_seed(entropy.try_into()?);
        let (lookup, request) =
            Lookup::start(&CRS, Layout::from_bytes(layout)?, key.try_into()?, &mut rng);
        Ok(Self { lookup, request })
    }

    /// The bytes to send.
    pub fn request(&self) -> Vec<u8> {
        self.request.clone()
    }

    /// The key's value, if the table has one. This uses the query up, and erases its secret.
    pub fn finish(self, segments: usize, response: &[u8]) -> Result<Option<Vec<u8>>, JsError> {
        Ok(self.lookup.finish(&CRS, segments, response)?)
    }
}
