//! Solves for the rows by hypergraph peeling, so that each key's three add up to its value.
//!
//! A row that only one key uses can be left for that key to set last. Removing the key may free
//! another row in the same way. If that continues until no key is left, the keys can be assigned in
//! reverse order, each through a row that no earlier one depends on.

use crate::rows::{Row, Rows};
use crate::{Key, Layout};

pub struct Peeling {
    pub layout: Layout,
    steps: Vec<Step>,
}

struct Step {
    key: Key,
    rows: [usize; 3],
    own_row: usize,
}

impl Peeling {
    /// If peeling gets stuck, the error has the keys that are left.
    pub fn of<'a>(layout: Layout, keys: impl Iterator<Item = &'a Key>) -> Result<Self, Vec<Key>> {
        let mut keys: Vec<_> = keys.map(|key| Some((*key, layout.rows_of(key)))).collect();
        // For each row, the count of its keys and the XOR of their numbers, which identifies a sole
        // key.
        let mut users = vec![(0usize, 0usize); layout.rows];
        for (number, (_, rows)) in keys.iter().flatten().enumerate() {
            for &row in rows {
                users[row] = (users[row].0 + 1, users[row].1 ^ number);
            }
        }

        let mut steps = Vec::new();
        let mut queue: std::collections::VecDeque<_> = (0..layout.rows).collect();
        while let Some(own_row) = queue.pop_front() {
            let (1, number) = users[own_row] else { continue };
            let Some((key, rows)) = keys[number].take() else { continue };
            steps.push(Step { key, rows, own_row });
            for row in rows {
                users[row] = (users[row].0 - 1, users[row].1 ^ number);
                queue.push_back(row);
            }
        }
        let left: Vec<_> = keys.into_iter().flatten().map(|(key, _)| key).collect();
        if left.is_empty() { Ok(Self { layout, steps }) } else { Err(left) }
    }

    /// Rows that add up to `sum_for` each key and its rows, where that gives a sum. A row that comes
    /// out as it is in `earlier` shares its memory.
    pub fn solve(
        &self,
        mut sum_for: impl FnMut(&Key, [usize; 3]) -> Option<Row>,
        earlier: &Rows,
    ) -> Rows {
        let mut solved = Rows(vec![None; self.layout.rows]);
        for Step { key, rows, own_row } in self.steps.iter().rev() {
            let Some(mut row) = sum_for(key, *rows) else { continue };
            rows.iter().filter_map(|&it| solved.get(it)).for_each(|other| row.add(-1, other));
            let same = earlier.get(*own_row).filter(|&it| *it == row);
            solved.0[*own_row] = Some(same.cloned().unwrap_or(row));
        }
        solved
    }
}
