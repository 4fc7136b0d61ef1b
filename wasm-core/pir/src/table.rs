//! The server's side: values by key. A table never changes, so it can answer while the next is built.

use crate::kernel::with_simd;
use crate::layout::{MAX_ROWS, SIZES};
use crate::packing::Query;
use crate::peeling::Peeling;
use crate::request::Request;
use crate::rows::Row;
use crate::segment::Segment;
use crate::{Changes, Crs, Error, Kernel, Key, Layout};
use rand_core::CryptoRngCore;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::sync::Arc;

/// How many segments each key's record fills. In the others, its rows may add up to anything.
type Lengths = BTreeMap<Key, usize>;

/// Values by key. A segment holds 2,816 bytes of each row. Once a value reaches it, it takes 29 MB
/// beside the data, or 34 MB in WebAssembly. Segments are independent, so rayon's threads share
/// them out.
pub struct Table {
    crs: Arc<Crs>,
    kernel: Kernel,
    layout: Layout,
    lengths: Lengths,
    segments: Vec<Segment>,
}

/// Fuller tables peel less often.
const fn capacity(rows: usize) -> usize {
    rows * 7 / 10
}

impl Table {
    /// The most keys that any table takes.
    pub const CAPACITY: usize = capacity(MAX_ROWS);

    /// An empty table in the standard layout, with room for `keys`. Rows have `segments` segments.
    pub fn new(crs: Crs, kernel: Kernel, segments: usize, keys: usize) -> Result<Self, Error> {
        // Clients expect the second size unless they are told otherwise, so no table is smaller.
        let rows = SIZES[1..].iter().find(|&&rows| keys <= capacity(rows)).ok_or(Error::Full)?;
        Ok(Self {
            crs: Arc::new(crs),
            kernel,
            layout: Layout::standard(*rows),
            lengths: Lengths::new(),
            segments: vec![Segment::default(); segments],
        })
    }

    /// What clients need before they ask.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Whether it has a value for the key.
    pub fn holds(&self, key: &Key) -> bool {
        self.lengths.contains_key(key)
    }

    /// An empty set of changes to this table.
    pub fn changes(&self) -> Changes {
        Changes::new(self.crs.ring.degree, self.segments.len())
    }

    /// The next table, in the same layout. New keys that collide, with each other or with keys that
    /// are here, are left out of it.
    pub fn updated(&self, changes: Changes) -> Result<Self, Error> {
        let mut lengths = self.lengths_after(&changes)?;
        let peeling = loop {
            match Peeling::of(self.layout, lengths.keys()) {
                Ok(peeling) => break peeling,
                // The keys that are here peel by themselves, so the second try succeeds.
                Err(stuck) => stuck.iter().filter(|key| !self.holds(key)).for_each(|key| {
                    lengths.remove(key);
                }),
            }
        };
        Ok(self.build(changes, lengths, &peeling))
    }

    /// The next table, in a layout that takes every key: the standard one, or else this table's, or
    /// else one with a seed from `rng`, which nobody can have chosen keys against.
    pub fn laid_out(&self, changes: Changes, rng: &mut impl CryptoRngCore) -> Result<Self, Error> {
        let (lengths, rows) = (self.lengths_after(&changes)?, self.layout.rows);
        let mut preferred = [Layout::standard(rows), self.layout].into_iter();
        loop {
            let layout = preferred.next().unwrap_or_else(|| Layout::random(rows, rng));
            if let Ok(peeling) = Peeling::of(layout, lengths.keys()) {
                return Ok(self.build(changes, lengths, &peeling));
            }
        }
    }

    /// The same table without its precomputation. It takes no more memory than its values, and each
    /// call to `answer` takes as long as an update.
    pub fn folded(&self) -> Self {
        let segments = self.segments.iter().map(Segment::folded).collect();
        Self { crs: self.crs.clone(), lengths: self.lengths.clone(), segments, ..*self }
    }

    /// The response to each query, from one pass over the table. A response begins with the layout,
    /// and always has the same length.
    pub fn answer(&self, queries: &[impl AsRef<[u8]> + Sync]) -> Vec<Result<Vec<u8>, Error>> {
        let (ring, layout) = (&self.crs.ring, self.layout);
        let parse = |query: &[u8]| Request::parse(query, ring.degree, layout.rows);
        let parsed: Vec<_> =
            queries.par_iter().map(|it| Ok(Query::new(ring, parse(it.as_ref())?))).collect();
        let (mut valid, mut responses) = (Vec::new(), Vec::new());
        for query in parsed {
            responses.push(query.map(|query| {
                valid.push(query);
                layout.to_bytes()
            }));
        }
        if valid.is_empty() {
            return responses;
        }
        let answer =
            |it: &Segment| with_simd!(self.kernel, simd => it.answer(simd, &self.crs, &valid));
        for parts in self.segments.par_iter().with_max_len(1).map(answer).collect::<Vec<_>>() {
            responses.iter_mut().flatten().zip(parts).for_each(|(whole, part)| whole.extend(part));
        }
        responses
    }

    fn lengths_after(&self, changes: &Changes) -> Result<Lengths, Error> {
        let mut lengths = self.lengths.clone();
        lengths.extend(&changes.lengths);
        lengths.retain(|_, length| *length > 0);
        if lengths.len() > capacity(self.layout.rows) { Err(Error::Full) } else { Ok(lengths) }
    }

    /// Segments that no changed record reaches, before or after, are shared with this table.
    fn build(&self, changes: Changes, lengths: Lengths, peeling: &Peeling) -> Self {
        let (crs, is_moved) = (&self.crs, peeling.layout != self.layout);
        let changed =
            changes.lengths.keys().flat_map(|key| [self.lengths.get(key), lengths.get(key)]);
        let reach = changed.flatten().copied().max().unwrap_or(0);

        let next = |(number, (old, mut sums)): (usize, (&Segment, BTreeMap<Key, Row>))| {
            if number >= reach && !is_moved {
                return old.clone();
            }
            let held = |key: &Key, rows: [usize; 3]| {
                let rows = if is_moved { self.layout.rows_of(key) } else { rows };
                let mut sum = Row::zero(crs.ring.degree);
                rows.iter().filter_map(|&it| old.rows.get(it)).for_each(|row| sum.add(1, row));
                sum
            };
            let sum_for = |key: &Key, rows| {
                (number < lengths[key]).then(|| sums.remove(key).unwrap_or_else(|| held(key, rows)))
            };
            let rows = peeling.solve(sum_for, &old.rows);
            with_simd!(self.kernel, simd => Segment::new(simd, crs, rows))
        };
        let pairs = self.segments.par_iter().zip(changes.by_segment);
        let segments = pairs.enumerate().with_max_len(1).map(next).collect();
        Self { crs: crs.clone(), kernel: self.kernel, layout: peeling.layout, lengths, segments }
    }
}
