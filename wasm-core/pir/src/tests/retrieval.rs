//! Rows by index, and the noise that comes with them.

use super::{SYMBOL_MASK, mean_square, random_rows, rng, rows_of};
use crate::kernel::with_simd;
use crate::modulus::{LIMBS, Q};
use crate::packing::Query;
use crate::segment::Segment;
use crate::{Crs, Kernel, client};
use rand_core::RngCore;

/// Looks each selection up, checks the result, and returns every symbol's noise.
fn retrieve(
    crs: &Crs,
    rows: &[Vec<u32>],
    selections: impl Iterator<Item = Vec<usize>>,
) -> Vec<i64> {
    let kernel = Kernel::best();
    let segment = with_simd!(kernel, simd => Segment::new(simd, crs, rows_of(rows)));
    let (mut rng, mut noise) = (rng(1), Vec::new());
    for wanted in selections {
        let (secret, request) = client::query(crs, rows.len(), &wanted, &mut rng);
        let queries = [Query::new(&crs.ring, request)];
        let response = with_simd!(kernel, simd => segment.answer(simd, crs, &queries)).remove(0);

        let sum =
            |column: usize| wanted.iter().map(|&row| rows[row][column]).sum::<u32>() & SYMBOL_MASK;
        let expected: Vec<_> = (0..crs.ring.degree).map(sum).collect();
        for (phase, symbol) in secret.phases(&crs.ring, &response).into_iter().zip(&expected) {
            noise.push(i64::from((phase.wrapping_sub(symbol << 9) << 12).cast_signed() >> 12));
        }
        assert_eq!(secret.decrypt(&crs.ring, &response), expected, "rows {wanted:?}");
    }
    noise
}

#[test]
fn a_small_ring_gives_every_row_and_sums_of_rows() {
    let rows = random_rows(100, 32, &mut rng(1));
    let selections = (0..100).map(|row| vec![row]).chain([vec![], vec![3, 32, 99]]);
    retrieve(&Crs::of_degree(32), &rows, selections);
}

#[test]
fn every_row_comes_back_with_the_noise_that_the_analysis_predicts() {
    let rows = random_rows(1702, 2048, &mut rng(1));
    let noise = retrieve(&Crs::default(), &rows, (0..1702).map(|row| vec![row]));

    // In units of 2^-20 of the modulus. A symbol is wrong once its noise reaches 256.
    let [first, second] = LIMBS.map(|limb| f64::from(limb.prime));
    let unit = f64::from(1 << 20) / Q as f64;
    let packing =
        2047.0 * 2048.0 * (10.5 * first.powi(2) + second.powi(2) * 2.0 / 3.0) / 12.0 * unit.powi(2);
    let mask = 2048.0 * (2.0 / 3.0) / 12.0;
    let selector = 1702.0 * (2048.0f64.powi(2) / 12.0) / (12.0 * f64::from(1 << 24));
    let body = 128.0f64.powi(2) / 12.0;

    let ratio = ((mean_square(&noise) - body) / (packing + mask + selector)).sqrt();
    assert!((0.97..1.03).contains(&ratio), "measured over predicted deviation: {ratio}");
}

#[test]
fn extreme_symbols_come_back_from_the_edges_of_blocks_in_the_largest_table() {
    let mut rng = rng(1);
    let mut extreme = |_| (0..2048).map(|_| 1023 + rng.next_u32() % 2).collect();
    let rows: Vec<_> = (0..24_576).map(&mut extreme).collect();
    let selections = [vec![0], vec![2047], vec![2048], vec![24_575], vec![1, 9000, 20_000]];
    retrieve(&Crs::default(), &rows, selections.into_iter());
}
