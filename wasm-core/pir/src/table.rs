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
    spans: BTreeMap<Key, usize>,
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
        Self { crs, layout: draw_layout(SIZES[0], rng), spans: BTreeMap::new(), segments }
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
        let (mut spans, mut records) = (self.spans.clone(), BTreeMap::new());
        for (key, value) in changes {
            if let Some(value) = value {
                let record = encode_record(key, value, self.segments.len() * width)?;
                spans.insert(*key, record.len().div_ceil(width));
                records.insert(*key, record);
            } else if spans.remove(key).is_some() {
                // Or its rows would go on adding up to the old record.
                records.insert(*key, vec![0]);
            }
        }
        let rows =
            SIZES.into_iter().find(|&rows| spans.len() <= capacity(rows)).ok_or(Error::Full)?;

        let leaving = records.keys().filter(|key| !spans.contains_key(*key));
        let in_place = Peeling::of(&self.layout, spans.keys().chain(leaving))
            .filter(|_| rows <= self.layout.rows);
        let former = self.layout;
        let peeling = in_place.unwrap_or_else(|| self.lay_out_anew(&spans, rows, rng));

        self.segments.par_iter_mut().enumerate().for_each(|(number, segment)| {
            let matters = |key: &Key| spans.get(key).is_some_and(|&span| number < span);
            let mut sums: BTreeMap<_, _> = records
                .iter()
                .filter_map(|(key, record)| Some((*key, record.chunks(width).nth(number)?)))
                .map(|(key, bytes)| (key, symbols_of(bytes, self.crs.ring.degree)))
                .collect();
            let held = |key: &Key| segment.rows.sum_of(&former.rows_of(key));
            if self.layout == former {
                sums.iter_mut().for_each(|(key, sum)| subtract(sum, &held(key)));
            } else {
                for key in spans.keys().filter(|key| matters(key)) {
                    sums.entry(*key).or_insert_with(|| held(key));
                }
                *segment = empty_segment(&self.crs, number);
            }
            for (row, symbols) in peeling.solve(sums, matters) {
                segment.add(row, symbols);
            }
        });
        self.spans = spans;
        Ok(())
    }

    fn lay_out_anew(
        &mut self,
        spans: &BTreeMap<Key, usize>,
        rows: usize,
        rng: &mut impl CryptoRngCore,
    ) -> Peeling {
        loop {
            self.layout = draw_layout(rows, rng);
            if let Some(peeling) = Peeling::of(&self.layout, spans.keys()) {
                return peeling;
            }
        }
    }
}

fn draw_layout(rows: usize, rng: &mut impl CryptoRngCore) -> Layout {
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
