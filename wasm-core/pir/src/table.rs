//! The server's side: values by key, changed in batches.

use crate::layout::{MAX_ROWS, SIZES, encode_record};
use crate::peeling::{Additions, Peeling, combine_into};
use crate::request::Request;
use crate::segment::Segment;
use crate::{Crs, Error, Key, Layout};
use rand_core::CryptoRngCore;
use std::collections::{BTreeMap, BTreeSet};

/// Values by key. Each segment holds 2,816 bytes of a row, and takes 67 MB beside the data.
pub struct Table {
    crs: Crs,
    layout: Layout,
    keys: BTreeSet<Key>,
    segments: Vec<Segment>,
}

/// Fuller tables peel less often, and a change reaches more of their rows.
const fn capacity(rows: usize) -> usize {
    rows * 7 / 10
}

impl Table {
    /// The most keys that a table takes.
    pub const CAPACITY: usize = capacity(MAX_ROWS);

    /// An empty table whose rows have `segments` segments. A value has 34 bytes less than a row.
    pub fn new(crs: Crs, segments: usize, rng: &mut impl CryptoRngCore) -> Self {
        let layout = draw_layout(SIZES[0], rng);
        let segments = (0..segments)
            .map(|number| segment_of(&crs, layout, number, &Additions::new()))
            .collect();
        Self { crs, layout, keys: BTreeSet::new(), segments }
    }

    /// Nothing is deferred yet.
    pub fn publish(&mut self) {}

    /// What clients need before they ask.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The response to a query. It begins with the layout, and always has the same length.
    pub fn answer(&self, query: &[u8]) -> Result<Vec<u8>, Error> {
        let request = Request::parse(query, self.crs.ring.degree, self.layout.rows)?;
        let mut response = self.layout.to_bytes();
        for segment in &self.segments {
            segment.answer(&self.crs, &request, &mut response);
        }
        Ok(response)
    }

    /// Sets each key to its value, or removes it for `None`: all of them or, on an error, none.
    ///
    /// A batch costs little more than one change. No key is refused for where it hashes, since keys
    /// are free to choose and that would let anyone block another's.
    pub fn write(
        &mut self,
        changes: &BTreeMap<Key, Option<Vec<u8>>>,
        rng: &mut impl CryptoRngCore,
    ) -> Result<(), Error> {
        let symbols = self.segments.len() * self.crs.ring.degree;
        let (mut keys, mut records) = (self.keys.clone(), BTreeMap::new());
        for (key, value) in changes {
            if let Some(value) = value {
                records.insert(*key, encode_record(key, value, symbols)?);
                keys.insert(*key);
            } else {
                keys.remove(key);
            }
        }
        let rows =
            SIZES.into_iter().find(|&rows| keys.len() <= capacity(rows)).ok_or(Error::Full)?;

        // Keys that leave take part in this last solution, which sets their sums to zero.
        let peeling = Peeling::of(&self.layout, self.keys.union(&keys));
        match peeling.filter(|_| rows <= self.layout.rows) {
            Some(peeling) => {
                records.extend(self.keys.difference(&keys).map(|key| (*key, Vec::new())));
                self.amend(&peeling, records);
            }
            None => self.lay_out_anew(&keys, records, rows, rng),
        }
        self.keys = keys;
        Ok(())
    }

    fn amend(&mut self, peeling: &Peeling, mut records: BTreeMap<Key, Vec<u32>>) {
        for (key, record) in &mut records {
            combine_into(record, &self.sum_for(key), u32::wrapping_sub);
        }
        let (additions, degree) = (peeling.solve(records), self.crs.ring.degree);
        for (number, segment) in self.segments.iter_mut().enumerate() {
            let parts = additions
                .iter()
                .map(|(&row, symbols)| (row, &symbols[number * degree..][..degree]));
            segment.add(&self.crs, parts);
        }
    }

    fn lay_out_anew(
        &mut self,
        keys: &BTreeSet<Key>,
        mut records: BTreeMap<Key, Vec<u32>>,
        rows: usize,
        rng: &mut impl CryptoRngCore,
    ) {
        for key in keys {
            records.entry(*key).or_insert_with(|| self.sum_for(key));
        }
        let peeling = loop {
            self.layout = draw_layout(rows, rng);
            if let Some(peeling) = Peeling::of(&self.layout, keys.iter()) {
                break peeling;
            }
        };
        let contents = peeling.solve(records);
        for (number, segment) in self.segments.iter_mut().enumerate() {
            *segment = segment_of(&self.crs, self.layout, number, &contents);
        }
    }

    fn sum_for(&self, key: &Key) -> Vec<u32> {
        let mut sum = Vec::new();
        for row in self.layout.rows_of(key) {
            let symbols =
                self.segments.iter().flat_map(|segment| segment.row(self.crs.ring.degree, row));
            combine_into(&mut sum, &symbols.collect::<Vec<_>>(), u32::wrapping_add);
        }
        sum
    }
}

fn draw_layout(rows: usize, rng: &mut impl CryptoRngCore) -> Layout {
    let mut seed = [0; 16];
    rng.fill_bytes(&mut seed);
    Layout { seed, rows }
}

fn segment_of(crs: &Crs, layout: Layout, number: usize, contents: &Additions) -> Segment {
    let start = number * crs.ring.degree;
    let rows =
        (0..layout.rows).map(|row| contents.get(&row).map_or(&[][..], |symbols| &symbols[start..]));
    Segment::new(crs, rows)
}
