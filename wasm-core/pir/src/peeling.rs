//! Solves for the rows by hypergraph peeling, so that each key's three add up to its value.
//!
//! A row that only one key uses can be left for that key to set last. Removing the key may free
//! another row in the same way. If that continues until no key is left, the keys can be assigned in
//! reverse order, each through a row that no earlier one depends on.

use crate::rows::{Symbols, subtract};
use crate::{Key, Layout};
use std::collections::BTreeMap;

pub struct Peeling(Vec<Step>);

struct Step {
    key: Key,
    rows: [usize; 3],
    own_row: usize,
}

impl Peeling {
    /// `None` if peeling gets stuck, in which case the caller tries another seed.
    pub fn of<'a>(layout: &Layout, keys: impl Iterator<Item = &'a Key>) -> Option<Self> {
        let keys: Vec<_> = keys.map(|key| (*key, layout.rows_of(key))).collect();
        // For each row, the count of its keys and the XOR of their numbers, which identifies a sole
        // key.
        let mut users = vec![(0usize, 0usize); layout.rows];
        for (number, (_, rows)) in keys.iter().enumerate() {
            for &row in rows {
                users[row] = (users[row].0 + 1, users[row].1 ^ number);
            }
        }

        let mut steps = Vec::new();
        let mut queue: std::collections::VecDeque<_> = (0..layout.rows).collect();
        while let Some(own_row) = queue.pop_front() {
            let (1, number) = users[own_row] else { continue };
            let (key, rows) = keys[number];
            steps.push(Step { key, rows, own_row });
            for row in rows {
                users[row] = (users[row].0 - 1, users[row].1 ^ number);
                queue.push_back(row);
            }
        }
        (steps.len() == keys.len()).then_some(Self(steps))
    }

    /// What to add to the rows so that each key's sum changes by its entry in `deltas`. The sum of
    /// any other key that `is_live` stays as it is.
    pub fn solve(
        &self,
        mut deltas: BTreeMap<Key, Symbols>,
        is_live: impl Fn(&Key) -> bool,
    ) -> BTreeMap<usize, Symbols> {
        let mut additions = BTreeMap::<usize, Symbols>::new();
        for Step { key, rows, own_row } in self.0.iter().rev() {
            let Some(mut needed) = deltas.remove(key).or_else(|| is_live(key).then(Vec::new))
            else {
                continue;
            };
            for added in rows.iter().filter_map(|row| additions.get(row)) {
                subtract(&mut needed, added);
            }
            if needed.iter().any(|&symbol| symbol != 0) {
                additions.insert(*own_row, needed);
            }
        }
        additions
    }
}
