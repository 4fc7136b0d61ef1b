//! The server's side of a private lookup, for JavaScript.

mod threads;

use postern_pir::handover::Handle;
use postern_pir::{Crs, Kernel};
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::SeedableRng;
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

/// Values by key. A table never changes: changes are staged one by one, and go into the next table.
#[wasm_bindgen]
pub struct Table(Handle);

#[wasm_bindgen]
impl Table {
    /// An empty table, with room for that many keys.
    #[wasm_bindgen(constructor)]
    pub fn new(segments: usize, keys: usize) -> Result<Self, JsError> {
        Ok(Self(postern_pir::Table::new(Crs::default(), Kernel::best(), segments, keys)?.into()))
    }

    /// The table that another thread has offered.
    pub fn claim(number: u32) -> Result<Self, JsError> {
        Ok(Self(Handle::claim(number)?))
    }

    /// A number by which any thread can claim this table, until all of them have freed it.
    pub fn offer(&self) -> u32 {
        self.0.offer()
    }

    /// What clients need before they ask.
    pub fn layout(&self) -> Vec<u8> {
        self.0.table().layout().to_bytes()
    }

    /// Whether it has a value for the key.
    pub fn holds(&self, key: &[u8]) -> Result<bool, JsError> {
        Ok(self.0.table().holds(key.try_into()?))
    }

    /// Stages a key's new value or, without one, its removal.
    pub fn stage(&mut self, key: &[u8], value: Option<Vec<u8>>) -> Result<(), JsError> {
        Ok(self.0.stage(key.try_into()?, value.as_deref())?)
    }

    /// The next table, in the same layout. It leaves out new keys that collide.
    pub fn updated(&mut self) -> Result<Self, JsError> {
        Ok(Self(self.0.updated()?))
    }

    /// The next table, in a layout that takes every key. `entropy` is 32 bytes from the system.
    #[wasm_bindgen(js_name = laidOut)]
    pub fn laid_out(&mut self, entropy: &[u8]) -> Result<Self, JsError> {
        Ok(Self(self.0.laid_out(&mut ChaCha20Rng::from_seed(entropy.try_into()?))?))
    }

    /// The same table in little memory. Each call to its `answer` takes as long as an update.
    pub fn folded(&self) -> Self {
        Self(self.0.table().folded().into())
    }

    /// The response to each query, or no bytes if it is refused.
    pub fn answer(&self, queries: Vec<Uint8Array>) -> Vec<Uint8Array> {
        let queries: Vec<_> = queries.iter().map(Uint8Array::to_vec).collect();
        let responses = self.0.table().answer(&queries).into_iter();
        responses.map(|response| Uint8Array::copy_of(&response.unwrap_or_default())).collect()
    }
}
