//! Chooses the rows so that each key's three add up to its value.
//!
//! A row that only one key uses can be left for that key to set last. Taking the key away may free
//! another row in the same way. If that goes on until no key is left, the keys can be served in
//! the reverse order, each through a row that no earlier one depends on.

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
    /// `None` if some keys share all their rows among themselves. Another seed will do better.
    pub fn of<'a>(layout: &Layout, keys: impl Iterator<Item = &'a Key>) -> Option<Self> {
        let keys: Vec<_> = keys.map(|key| (*key, layout.rows_of(key))).collect();
        // For each row, how many keys use it and the XOR of their numbers, which names a lone one.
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

    /// What to add to the rows so that each key's sum grows by `growth`. Any other sum that `matters`
    /// stays as it is.
    pub fn solve(
        &self,
        mut growth: BTreeMap<Key, Symbols>,
        matters: impl Fn(&Key) -> bool,
    ) -> BTreeMap<usize, Symbols> {
        let mut additions = BTreeMap::<usize, Symbols>::new();
        for Step { key, rows, own_row } in self.0.iter().rev() {
            let Some(mut needed) = growth.remove(key).or_else(|| matters(key).then(Vec::new))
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
