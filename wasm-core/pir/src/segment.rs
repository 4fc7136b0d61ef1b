//! One segment of every row, with the precomputation that answers queries for it.

use crate::client::response_length;
use crate::packing::{Packing, Query};
use crate::rows::Rows;
use crate::simd::Simd;
use crate::{BODY_BITS, Crs, SELECTOR_BITS, bits};
use std::sync::Arc;

/// It never changes, so clones share all their memory.
#[derive(Clone, Default)]
pub struct Segment {
    pub rows: Arc<Rows>,
    packing: Option<Arc<Packing>>,
}

impl Segment {
    pub fn new<S: Simd>(simd: S, crs: &Crs, rows: Rows) -> Self {
        let packing = packing_of(simd, crs, &rows);
        Self { rows: Arc::new(rows), packing }
    }

    /// The same without its packing, which each call to `answer` then makes anew.
    pub fn folded(&self) -> Self {
        Self { rows: self.rows.clone(), packing: None }
    }

    /// This segment's part of each response. The work does not depend on what is asked.
    pub fn answer<S: Simd>(&self, simd: S, crs: &Crs, queries: &[Query]) -> Vec<Vec<u8>> {
        let degree = crs.ring.degree;
        let Some(packing) = self.packing.clone().or_else(|| packing_of(simd, crs, &self.rows))
        else {
            // Zeros are an encryption of zeros under any secret.
            return vec![vec![0; response_length(degree)]; queries.len()];
        };
        let selectors: Vec<_> = queries.iter().map(|query| &query.selector[..]).collect();
        let (corrections, scans) = rayon::join(
            || packing.corrections(simd, &crs.ring, queries),
            || self.rows.scan(simd, degree, &selectors),
        );
        let part = |(correction, scan): (Vec<u32>, Vec<u32>)| {
            const DROPPED: u32 = SELECTOR_BITS - BODY_BITS;
            let sums = correction.into_iter().zip(scan).map(|(a, b)| a.wrapping_add(b));
            let body = sums.map(|sum| sum.wrapping_add(1 << (DROPPED - 1)) >> DROPPED);
            let mut part = packing.mask.clone();
            bits::pack(body, BODY_BITS, &mut part);
            part
        };
        corrections.into_iter().zip(scans).map(part).collect()
    }
}

/// Rows of zeros need none.
fn packing_of<S: Simd>(simd: S, crs: &Crs, rows: &Rows) -> Option<Arc<Packing>> {
    rows.written().next().map(|_| Arc::new(Packing::of(simd, crs, rows)))
}
