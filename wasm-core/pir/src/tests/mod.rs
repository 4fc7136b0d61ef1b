//! Tests that need private items: secrets, noise, and rings too small to be secure.

mod algebra;
mod kernels;
mod keywords;
mod model;
mod privacy;
mod retrieval;

use crate::rows::{Row, Rows, centre};
use postern_test_support::rng;
use rand_core::RngCore;

const SYMBOL_MASK: u32 = 2047;

fn random_rows(count: usize, degree: usize, rng: &mut impl RngCore) -> Vec<Vec<u32>> {
    (0..count).map(|_| (0..degree).map(|_| rng.next_u32() & SYMBOL_MASK).collect()).collect()
}

fn symbols(row: &[u32]) -> Vec<i16> {
    row.iter().map(|&symbol| centre(symbol as i16)).collect()
}

fn rows_of(rows: &[Vec<u32>]) -> Rows {
    let row = |numbers: &Vec<u32>| {
        let mut row = Row::zero(numbers.len());
        row.symbols_mut().copy_from_slice(&symbols(numbers));
        Some(row)
    };
    Rows(rows.iter().map(row).collect())
}

/// The mean of the squares: the variance, for values that should centre on zero.
fn mean_square(values: &[i64]) -> f64 {
    values.iter().map(|&value| (value * value) as f64).sum::<f64>() / values.len() as f64
}
