//! The server's side: values by key, changed in batches.

use crate::layout::{MAX_ROWS, SIZES, encode_record};
use crate::packing::Query;
use crate::peeling::Peeling;
use crate::request::Request;
use crate::rows::{Symbols, centre, subtract};
use crate::segment::Segment;
use crate::{Crs, Error, Key, Layout, SYMBOL_BITS, bits};
use rand_core::CryptoRngCore;
use rayon::prelude::*;
use std::collections::BTreeMap;

/// Most descriptors end within these, so most changes reach no further.
const SEGMENTS_WITH_HINT: usize = 4;

/// Values by key. A segment holds 2,816 bytes of each row. Once a value reaches it, it takes 34 MB
/// beside the data, or twice that if it is one of the first four. Segments are independent, so
/// rayon's threads share them out.
pub struct Table {
    crs: Crs,
    layout: Layout,
    /// How many segments each key's record fills. In the others, its rows may add up to anything.
    lengths: BTreeMap<Key, usize>,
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
        let segments = (0..segments).map(|number| empty_segment(&crs, number)).collect();
        Self { crs, layout: random_layout(SIZES[0], rng), lengths: BTreeMap::new(), segments }
    }

    /// What clients need before they ask.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Does the slow work that follows any number of writes. Otherwise the next query does it.
    pub fn publish(&mut self) {
        self.segments.par_iter_mut().for_each(|segment| segment.publish(&self.crs));
    }

    /// The response to each query, from one pass over the table. A response begins with the layout,
    /// and always has the same length.
    pub fn answer(&mut self, queries: &[impl AsRef<[u8]>]) -> Vec<Result<Vec<u8>, Error>> {
        let (ring, layout) = (&self.crs.ring, self.layout);
        let (mut valid, mut responses) = (Vec::new(), Vec::new());
        for query in queries {
            let request = Request::parse(query.as_ref(), ring.degree, layout.rows);
            responses.push(request.map(|request| {
                valid.push(Query::new(ring, request));
                layout.to_bytes()
            }));
        }
        let by_segment: Vec<_> =
            self.segments.par_iter_mut().map(|segment| segment.answer(&self.crs, &valid)).collect();
        for parts in by_segment {
            responses.iter_mut().flatten().zip(parts).for_each(|(whole, part)| whole.extend(part));
        }
        responses
    }

    /// Sets each key to its value, or removes it for `None`: all of them or, on an error, none.
    ///
    /// No key is refused for where it hashes, since keys are free to choose and that would let
    /// anyone block another's.
    pub fn write(
        &mut self,
        changes: &BTreeMap<Key, Option<Vec<u8>>>,
        rng: &mut impl CryptoRngCore,
    ) -> Result<(), Error> {
        let width = bits::length(self.crs.ring.degree, SYMBOL_BITS);
        let (mut lengths, mut records) = (self.lengths.clone(), BTreeMap::new());
        for (key, value) in changes {
            if let Some(value) = value {
                let record = encode_record(key, value, self.segments.len() * width)?;
                lengths.insert(*key, record.len().div_ceil(width));
                records.insert(*key, record);
            } else if lengths.remove(key).is_some() {
                // Overwritten, or its rows would still add up to the old record.
                records.insert(*key, vec![0]);
            }
        }
        let rows =
            SIZES.into_iter().find(|&rows| lengths.len() <= capacity(rows)).ok_or(Error::Full)?;

        let removed = records.keys().filter(|key| !lengths.contains_key(*key));
        let in_place = Peeling::of(&self.layout, lengths.keys().chain(removed))
            .filter(|_| rows <= self.layout.rows);
        let old_layout = self.layout;
        let peeling = in_place.unwrap_or_else(|| self.rehash(&lengths, rows, rng));

        self.segments.par_iter_mut().enumerate().for_each(|(number, segment)| {
            let is_live = |key: &Key| lengths.get(key).is_some_and(|&length| number < length);
            let mut sums: BTreeMap<_, _> = records
                .iter()
                .filter_map(|(key, record)| Some((*key, record.chunks(width).nth(number)?)))
                .map(|(key, bytes)| (key, symbols_of(bytes, self.crs.ring.degree)))
                .collect();
            let held = |key: &Key| segment.rows.sum_of(&old_layout.rows_of(key));
            if self.layout == old_layout {
                sums.iter_mut().for_each(|(key, sum)| subtract(sum, &held(key)));
            } else {
                for key in lengths.keys().filter(|key| is_live(key)) {
                    sums.entry(*key).or_insert_with(|| held(key));
                }
                *segment = empty_segment(&self.crs, number);
            }
            for (row, symbols) in peeling.solve(sums, is_live) {
                segment.add(row, symbols);
            }
        });
        self.lengths = lengths;
        Ok(())
    }

    fn rehash(
        &mut self,
        lengths: &BTreeMap<Key, usize>,
        rows: usize,
        rng: &mut impl CryptoRngCore,
    ) -> Peeling {
        loop {
            self.layout = random_layout(rows, rng);
            if let Some(peeling) = Peeling::of(&self.layout, lengths.keys()) {
                return peeling;
            }
        }
    }
}

fn random_layout(rows: usize, rng: &mut impl CryptoRngCore) -> Layout {
    let mut seed = [0; 16];
    rng.fill_bytes(&mut seed);
    Layout { seed, rows }
}

fn empty_segment(crs: &Crs, number: usize) -> Segment {
    Segment::new(crs.ring.degree, number < SEGMENTS_WITH_HINT)
}

fn symbols_of(mut bytes: &[u8], degree: usize) -> Symbols {
    bits::unpack(&mut bytes, degree, SYMBOL_BITS).iter().map(|&it| centre(it as i16)).collect()
}
