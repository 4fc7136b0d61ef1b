//! Checks a query's randomness. A client that left out its errors would pass every other test.

use super::{mean_square, rng};
use crate::modulus::{LIMBS, Q, crt, switch_modulus};
use crate::simd::portable::Portable;
use crate::{Crs, client, sampling};

/// Pearson's statistic for counts against their probabilities.
fn chi_square(counts: &[usize], probabilities: &[f64]) -> f64 {
    let total = counts.iter().sum::<usize>() as f64;
    let term = |(&count, &p): (&usize, &f64)| (count as f64 - p * total).powi(2) / (p * total);
    counts.iter().zip(probabilities).map(term).sum()
}

fn centred(value: u64) -> i64 {
    (value % Q).cast_signed() - if value % Q > Q / 2 { Q.cast_signed() } else { 0 }
}

fn assert_are_errors(values: &[i64]) {
    assert!(values.iter().all(|value| value.abs() <= 21));
    assert!((9.5..11.5).contains(&mean_square(values)), "variance {}", mean_square(values));
}

#[test]
fn secrets_are_uniform_over_three_values() {
    let mut counts = [0; 3];
    sampling::ternary(&mut rng(1), 300_000)
        .iter()
        .for_each(|&value| counts[(value + 1) as usize] += 1);
    assert!(chi_square(&counts, &[1.0 / 3.0; 3]) < 14.0, "{counts:?}");
}

#[test]
fn errors_are_binomial() {
    // The tails are pooled, so that every class has enough in it.
    let class = |value: i32| (value.clamp(-10, 10) + 10) as usize;
    let (mut counts, mut probabilities) = ([0; 21], [0.0; 21]);
    sampling::errors(&mut rng(1), 300_000).iter().for_each(|&value| counts[class(value)] += 1);
    let mut probability = 0.5f64.powi(42);
    for ones in 0..=42 {
        probabilities[class(ones - 21)] += probability;
        probability *= f64::from(42 - ones) / f64::from(ones + 1);
    }
    assert!(chi_square(&counts, &probabilities) < 46.0, "{counts:?}");
}

#[test]
fn every_part_of_a_query_carries_errors_of_its_own() {
    let (crs, rows) = (Crs::default(), 4096);
    let ring = &crs.ring;
    let (secret, request) = client::query(&crs, rows, &[], &mut rng(1));
    let mut parts: Vec<Vec<i64>> = Vec::new();

    for (key, by) in [(0, 1), (1, 1024)] {
        let errors = ring.coefficients_of(
            Portable,
            ring.build(|n, slot| {
                let (limb, s) = (LIMBS[n], &secret.slots[n]);
                let sum = limb.add(
                    request.keys[key][n][slot],
                    limb.mul(crs.key_masks[key][n][slot], s[slot]),
                );
                limb.sub(sum, limb.mul(LIMBS[1].prime % limb.prime, s[ring.permute(slot, by)]))
            }),
        );
        parts.push((0..2048).map(|at| centred(crt([errors[0][at], errors[1][at]]))).collect());
    }

    // Rounding hides the selector's errors, so the same draws are made again to see them before it.
    let mut replay = rng(1);
    sampling::ternary(&mut replay, 2048);
    sampling::errors(&mut replay, 2 * 2048);
    let zeros = secret.encrypt_selector(&crs, rows, &[], &mut replay);
    assert!(zeros.iter().map(|&zero| switch_modulus(zero, 32)).eq(request.selector));
    for (block, zeros) in zeros.chunks(2048).enumerate() {
        let product = secret.times(ring, crs.selector_mask(block).clone());
        parts.push(
            (0..2048)
                .map(|at| centred(zeros[at] + crt([product[0][at], product[1][at]])))
                .collect(),
        );
    }

    for (number, part) in parts.iter().enumerate() {
        assert_are_errors(part);
        assert!(!parts[..number].contains(part));
    }
}

#[test]
fn the_wanted_row_looks_like_any_other_in_the_selector() {
    // Δ is one part in 2048 of the modulus, so those are the classes to count.
    let (crs, mut rng) = (Crs::of_degree(64), rng(1));
    let mut counts = [0; 2048];
    for _ in 0..20_000 {
        counts[client::query(&crs, 64, &[5], &mut rng).1.selector[5] as usize >> 21] += 1;
    }
    assert!(chi_square(&counts, &[1.0 / 2048.0; 2048]) < 2047.0 + 4.0 * 64.0);
}
