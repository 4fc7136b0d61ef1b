//! The server's side.

use crate::{Error, Row};
use std::collections::BTreeMap;

/// Rows by number. A snapshot lists a number for each slot, so snapshots share their rows.
#[derive(Default)]
pub struct Table(BTreeMap<u32, Row>);

impl Table {
    /// The number that stands for an empty slot.
    pub const EMPTY: u32 = 0;

    /// Stores a row under `number`, replacing any other.
    pub fn insert(&mut self, number: u32, row: &[u8]) {
        self.0.insert(number, Row::new(row));
    }

    /// Removes a row.
    pub fn remove(&mut self, number: u32) {
        self.0.remove(&number);
    }

    /// The row in each slot with the query's weight for it, for [`Row::weighted_sum_vartime`].
    pub fn terms(&self, slots: &[u32], query: &[u8]) -> Result<Vec<(&Row, u8)>, Error> {
        let is_bits = query.len() * 8 == slots.len();
        if !is_bits && query.len() != slots.len() {
            return Err(Error::QueryLength);
        }
        let weight =
            |slot: usize| if is_bits { query[slot / 8] >> (slot % 8) & 1 } else { query[slot] };
        let filled = slots.iter().enumerate().filter(|&(_, &number)| number != Self::EMPTY);
        filled
            .map(|(slot, number)| Ok((self.0.get(number).ok_or(Error::Row)?, weight(slot))))
            .collect()
    }
}
