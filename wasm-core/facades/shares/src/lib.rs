//! Both sides of a lookup at several servers, for JavaScript.

use js_sys::Uint8Array;
use postern_shares::{Row, Scheme};
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::SeedableRng;
use wasm_bindgen::prelude::*;

/// Where each key's row is in one snapshot.
#[wasm_bindgen]
pub struct Index(postern_shares::Index);

#[wasm_bindgen]
impl Index {
    /// Reads what a server sent.
    #[wasm_bindgen(constructor)]
    pub fn new(bytes: &[u8]) -> Result<Self, JsError> {
        Ok(Self(postern_shares::Index::from_bytes(bytes)?))
    }

    /// `keys` are 32 bytes each, and `width` is the length of the longest row.
    pub fn build(seed: &[u8], width: u16, keys: &[u8]) -> Result<Self, JsError> {
        Ok(Self(postern_shares::Index::build(seed.try_into()?, width, keys.as_chunks().0)?))
    }

    /// The bytes to send.
    pub fn bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    /// The length of every answer.
    pub fn width(&self) -> usize {
        self.0.width()
    }

    /// Puts the number of each key's row in that key's slot.
    pub fn arrange(&self, keys: &[u8], numbers: &[u32]) -> Vec<u32> {
        let mut slots = vec![postern_shares::Table::EMPTY; self.0.slots()];
        for (key, &number) in keys.as_chunks().0.iter().zip(numbers) {
            slots[self.0.slot_of(key)] = number;
        }
        slots
    }

    /// A query for each server. `entropy` is 32 fresh bytes from the system.
    pub fn split(
        &self,
        key: &[u8],
        servers: u8,
        threshold: u8,
        entropy: &[u8],
    ) -> Result<Vec<Uint8Array>, JsError> {
        let mut rng = ChaCha20Rng::from_seed(entropy.try_into()?);
        let queries = Scheme::new(servers, threshold)?.split(&self.0, key.try_into()?, &mut rng);
        Ok(queries.iter().map(|query| query[..].into()).collect())
    }
}

/// Takes each server's answer, or no bytes. Gives the candidates, the best supported first: each
/// is a byte with a bit for every server that agrees, and then the row.
#[wasm_bindgen]
pub fn decode(
    answers: Vec<Uint8Array>,
    threshold: u8,
    width: u16,
) -> Result<Vec<Uint8Array>, JsError> {
    let scheme = Scheme::new(answers.len().try_into()?, threshold)?;
    let row_in = |answer: &Uint8Array| (answer.length() > 0).then(|| Row::new(&answer.to_vec()));
    let candidates = scheme.decode(width.into(), &answers.iter().map(row_in).collect::<Vec<_>>());
    Ok(candidates.iter().map(|it| [&[it.agreeing], it.row.bytes()].concat()[..].into()).collect())
}

/// A server's rows, by number.
#[wasm_bindgen]
#[derive(Default)]
pub struct Table(postern_shares::Table);

#[wasm_bindgen]
impl Table {
    /// An empty table.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Stores a row. Numbers start at 1.
    pub fn hold(&mut self, number: u32, row: &[u8]) {
        self.0.insert(number, row);
    }

    /// Removes a row.
    pub fn release(&mut self, number: u32) {
        self.0.remove(number);
    }

    /// `slots` is what [`Index::arrange`] gave.
    pub fn answer(&self, slots: &[u32], width: u16, query: &[u8]) -> Result<Vec<u8>, JsError> {
        Ok(Row::weighted_sum_vartime(width.into(), &self.0.terms(slots, query)?).bytes().to_vec())
    }
}
