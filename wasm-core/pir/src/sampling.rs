//! The client's secret and errors. Without the errors a query still decodes, and hides nothing.

use rand_core::RngCore;
use zeroize::Zeroizing;

const ETA: u32 = 21;

/// Uniform in -1, 0 and 1, to within 2^-64.
pub fn ternary(rng: &mut impl RngCore, count: usize) -> Zeroizing<Vec<i32>> {
    Zeroizing::new(
        (0..count).map(|_| ((u128::from(rng.next_u64()) * 3) >> 64) as i32 - 1).collect(),
    )
}

/// The centred binomial distribution with η = 21: variance 10.5.
pub fn errors(rng: &mut impl RngCore, count: usize) -> Zeroizing<Vec<i32>> {
    let ones = |bits: u64| (bits & ((1 << ETA) - 1)).count_ones().cast_signed();
    let draws = (0..count).map(|_| rng.next_u64());
    Zeroizing::new(draws.map(|bits| ones(bits) - ones(bits >> 32)).collect())
}
