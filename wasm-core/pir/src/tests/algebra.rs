//! The fast arithmetic against the definitions, in plain wide integers.

use super::{random_rows, rng, rows_of};
use crate::digits::{Digits, SplitKey};
use crate::hint::{by_transforms, row_by_row};
use crate::kernel::with_simd;
use crate::matrix::{Matrix, WIDTH};
use crate::modulus::{LIMBS, Q, crt, switch_modulus};
use crate::ntt::Ntt;
use crate::ring::{Multiplier, Ring};
use crate::simd::portable::Portable;
use crate::{Crs, Kernel, bits};
use rand_core::RngCore;

fn coefficients_of(ntt: &Ntt, mut slots: Vec<u32>) -> Vec<u32> {
    ntt.to_coefficients(Portable, &mut slots, &mut vec![0; ntt.exponents.len()]);
    slots
}

#[test]
fn residues_products_and_rescaling_match_wide_integers() {
    let mut rng = rng(1);
    let random: Vec<_> = (0..20_000).map(|_| rng.next_u64() % Q).collect();
    for value in [0, 1, Q / 2, Q - 1].into_iter().chain(random) {
        let residues = LIMBS.map(|limb| (value % u64::from(limb.prime)) as u32);
        assert_eq!(crt(residues), value);
        for (limb, residue) in LIMBS.into_iter().zip(residues) {
            let square = u64::from(residue).pow(2) % u64::from(limb.prime);
            assert_eq!(u64::from(limb.mul(residue, residue)), square);
        }
    }
    for value in (0..20_000).map(|_| rng.next_u64() % Q).chain([0, Q - 1]) {
        for bits in [20, 32] {
            let nearest = ((u128::from(value) << bits) + u128::from(Q / 2)) / u128::from(Q);
            assert_eq!(u128::from(switch_modulus(value, bits)), nearest % (1 << bits));
        }
    }
}

#[test]
fn slots_are_values_at_the_odd_powers_of_the_root() {
    for degree in [32, 64, 2048] {
        let coefficients = random_rows(1, degree, &mut rng(1)).remove(0);
        for ntt in Ring::new(degree).ntts {
            let prime = u64::from(ntt.limb.prime);
            assert_eq!(u64::from(ntt.powers[degree]), prime - 1);
            let slots = ntt.slots(coefficients.clone());
            for (&slot, &exponent) in slots.iter().zip(&ntt.exponents) {
                let point = u64::from(ntt.powers[exponent]);
                let value = coefficients
                    .iter()
                    .rev()
                    .fold(0, |sum, &c| (sum * point + u64::from(c)) % prime);
                assert_eq!(u64::from(slot), value);
            }
            assert_eq!(coefficients_of(&ntt, slots), coefficients);
        }
    }
}

#[test]
fn permuting_the_slots_is_raising_x_to_a_power() {
    let ring = Ring::new(2048);
    let ntt = &ring.ntts[0];
    let coefficients = random_rows(1, 2048, &mut rng(1)).remove(0);
    let slots = ntt.slots(coefficients.clone());
    for by in [0, 1, 77, 1023, 1024, 1500, 2047] {
        let mut image = vec![0; 2048];
        for (power, &value) in coefficients.iter().enumerate() {
            let power = power * ntt.exponents[by] % 4096;
            image[power % 2048] = if power < 2048 { value } else { ntt.limb.sub(0, value) };
        }
        let expected = ntt.slots(image);
        let mut permuted = vec![0; 2048];
        Multiplier::new(ntt.limb, &slots).add_product(Portable, by, &[1; 2048], &mut permuted);
        assert_eq!(permuted, expected);
        assert!((0..2048).all(|slot| slots[ring.permute(slot, by)] == expected[slot]));
    }
}

#[test]
fn a_hint_added_row_by_row_equals_a_transformed_one() {
    for degree in [32, 64, 2048] {
        let crs = Crs::of_degree(degree);
        let mut rows = rows_of(&random_rows(3001, degree, &mut rng(1)));
        let kept = [0, degree - 1, degree, degree + 4, 3000];
        (0..3001).filter(|row| !kept.contains(row)).for_each(|row| rows.0[row] = None);
        for limb in [0, 1] {
            let (added, transformed) = with_simd!(Kernel::best(), simd => {
                (row_by_row(simd, &crs, limb, &rows), by_transforms(simd, &crs, limb, &rows))
            });
            assert!(added.panels().eq(transformed.panels()));
        }
    }
}

#[test]
fn the_transform_does_not_overflow_on_the_largest_residues() {
    for ntt in Ring::new(2048).ntts {
        let largest = vec![ntt.limb.prime - 1; 2048];
        assert_eq!(coefficients_of(&ntt, ntt.slots(largest.clone())), largest);
        assert_eq!(ntt.slots(coefficients_of(&ntt, largest.clone())), largest);

        let mut panel = vec![[ntt.limb.prime - 1; WIDTH]; 2048];
        ntt.columns_to_slots(Portable, &mut panel);
        let slots = (0..2048).map(|slot| panel[ntt.row_of(slot)][0] % ntt.limb.prime);
        assert!(slots.eq(ntt.slots(largest)));
    }
}

#[test]
fn digits_times_a_key_match_wide_integers_at_the_extremes() {
    const DEGREE: usize = 2048;
    for limb in LIMBS {
        let (prime, bits) = (u64::from(limb.prime), limb.bits / 2);
        // Both parts are as large as they get.
        let half = 1 << (bits - 1);
        let extreme = ((limb.prime / 2) >> bits << bits) - half - 1;
        // The worst key of many, whose own low part and that of its multiple are both large.
        let low =
            |k: u32| (k.min(limb.prime - k) + half) % (2 * half) * u32::from(k < limb.prime / 2);
        let worst = (0..1 << 20).max_by_key(|&k| low(k) + low(limb.mul(k, 1 << bits))).unwrap();
        let mut matrix = Matrix::zero(DEGREE);
        matrix.panels_mut().for_each(|panel| panel.fill([extreme; WIDTH]));
        let digits = Digits::new(Portable, limb, matrix);

        let keys = [extreme, limb.prime - extreme, limb.prime / 2, limb.prime - half, worst];
        let split = keys.map(|key| SplitKey::new(limb, &[key; DEGREE]));
        let sum =
            |key| (u64::from(extreme) * u64::from(key) % prime * DEGREE as u64 % prime) as u32;
        for kernel in Kernel::available() {
            let products = with_simd!(kernel, simd => digits.times(simd, &split.each_ref()));
            assert_eq!(products, keys.map(|key| [sum(key); DEGREE]), "{}", kernel.name());
        }
    }
}

#[test]
fn numbers_are_packed_least_significant_bit_first() {
    let mut bytes = Vec::new();
    bits::pack([0x7ff, 0, 0x401], 11, &mut bytes);
    assert_eq!(bytes, [0xff, 0x07, 0x40, 0x00, 0x01]);
    assert_eq!(bits::unpack(&mut &bytes[..], 4, 11), [0x7ff, 0, 0x401, 0]);
}
