//! The server's side of a private lookup, for JavaScript.

mod threads;

use postern_pir::{Crs, Key};
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::SeedableRng;
use std::collections::BTreeMap;
use wasm_bindgen::prelude::*;

// Declared here, since `js-sys` takes longer to compile than all of this module's own code.
#[wasm_bindgen]
extern "C" {
    /// Bytes outside this module's memory.
    #[wasm_bindgen(typescript_type = "Uint8Array")]
    pub type Uint8Array;

    #[wasm_bindgen(constructor)]
    fn copy_of(bytes: &[u8]) -> Uint8Array;

    /// `valueOf` gives the array itself, which the bindings then copy in.
    #[wasm_bindgen(method, js_name = valueOf)]
    fn to_vec(this: &Uint8Array) -> Vec<u8>;
}

/// Values by key. Changes are staged one by one, and then written together.
#[wasm_bindgen]
pub struct Table {
    table: postern_pir::Table,
    staged: BTreeMap<Key, Option<Vec<u8>>>,
    rng: ChaCha20Rng,
}

#[wasm_bindgen]
impl Table {
    /// An empty table. `entropy` is 32 bytes from the system.
    #[wasm_bindgen(constructor)]
    pub fn new(segments: usize, entropy: &[u8]) -> Result<Self, JsError> {
        let mut rng = ChaCha20Rng::from_seed(entropy.try_into()?);
        let table = postern_pir::Table::new(Crs::default(), segments, &mut rng);
        Ok(Self { table, staged: BTreeMap::new(), rng })
    }

    /// The most keys that a table takes.
    pub fn capacity() -> usize {
        postern_pir::Table::CAPACITY
    }

    /// What clients need before they ask.
    pub fn layout(&self) -> Vec<u8> {
        self.table.layout().to_bytes()
    }

    /// Stages a key's new value or, without one, its removal.
    pub fn stage(&mut self, key: &[u8], value: Option<Vec<u8>>) -> Result<(), JsError> {
        self.staged.insert(key.try_into()?, value);
        Ok(())
    }

    /// Writes what is staged: all of it or, on an error, none. This module's memory never shrinks,
    /// so a large table should be written some hundred values at a time.
    pub fn write(&mut self) -> Result<(), JsError> {
        Ok(self.table.write(&std::mem::take(&mut self.staged), &mut self.rng)?)
    }

    /// Does the slow work that follows any number of writes. Otherwise the next query does it.
    pub fn publish(&mut self) {
        self.table.publish();
    }

    /// The response to each query, or no bytes if it is refused.
    pub fn answer(&mut self, queries: Vec<Uint8Array>) -> Vec<Uint8Array> {
        let queries: Vec<_> = queries.iter().map(Uint8Array::to_vec).collect();
        let responses = self.table.answer(&queries).into_iter();
        responses.map(|response| Uint8Array::copy_of(&response.unwrap_or_default())).collect()
    }
}
