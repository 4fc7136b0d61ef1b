//! Changes that wait for the next table.

use crate::layout::encode_record;
use crate::rows::Row;
use crate::{Error, Key, SYMBOL_BITS, bits};
use std::collections::BTreeMap;

/// New values and removals, from [`crate::Table::changes`]. The next table takes over their memory.
pub struct Changes {
    degree: usize,
    /// How many segments each key's record fills: none for a removal.
    pub(crate) lengths: BTreeMap<Key, usize>,
    pub(crate) by_segment: Vec<BTreeMap<Key, Row>>,
}

impl Changes {
    pub(crate) fn new(degree: usize, segments: usize) -> Self {
        Self { degree, lengths: BTreeMap::new(), by_segment: vec![BTreeMap::new(); segments] }
    }

    /// Sets a key to a value, which has 34 bytes less than a row at most, or removes it for `None`.
    pub fn set(&mut self, key: Key, value: Option<&[u8]>) -> Result<(), Error> {
        let width = bits::length(self.degree, SYMBOL_BITS);
        let room = self.by_segment.len() * width;
        let record = value.map_or(Ok(Vec::new()), |value| encode_record(&key, value, room))?;
        self.lengths.insert(key, record.len().div_ceil(width));
        let mut parts = record.chunks(width);
        for rows in &mut self.by_segment {
            match parts.next() {
                Some(bytes) => rows.insert(key, Row::from_bytes(bytes, self.degree)),
                None => rows.remove(&key),
            };
        }
        Ok(())
    }
}
