//! The fast arithmetic against the definitions, in plain wide integers.

use super::{random_rows, rng, segment_of, symbols};
use crate::digits::{Digits, SplitKey};
use crate::hint::Hint;
use crate::modulus::{LIMBS, Q, crt, switch_modulus};
use crate::ring::{Permutable, Ring};
use crate::{Crs, bits};
use rand_core::RngCore;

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
    for degree in [16, 2048] {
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
            assert_eq!(ntt.coefficients(slots), coefficients);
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
        let permutable = Permutable::new(&slots);
        assert_eq!([permutable.half(0, by), permutable.half(1, by)].concat(), expected);
        assert!((0..2048).all(|slot| slots[ring.permute(slot, by)] == expected[slot]));
    }
}

#[test]
fn a_hint_updated_row_by_row_equals_a_recomputed_one() {
    for degree in [16, 2048] {
        let (crs, mut rng) = (Crs::of_degree(degree), rng(1));
        let mut segment = segment_of(&random_rows(degree + 40, degree, &mut rng));
        segment.publish(&crs);
        let rows = [0, degree - 1, degree, degree + 4, degree, 3000];
        for (row, addition) in rows.into_iter().zip(random_rows(6, degree, &mut rng)) {
            segment.add(row, symbols(&addition));
        }
        assert!(segment.hint.is_some(), "the hint would be recomputed");
        segment.publish(&crs);
        assert!(segment.hint == Some(Hint::of(&crs, &segment.rows)));
    }
}

#[test]
fn the_transform_does_not_overflow_on_the_largest_residues() {
    for ntt in Ring::new(2048).ntts {
        let largest = vec![ntt.limb.prime - 1; 2048];
        assert_eq!(ntt.coefficients(ntt.slots(largest.clone())), largest);
        assert_eq!(ntt.slots(ntt.coefficients(largest.clone())), largest);
    }
}

#[test]
fn digits_times_a_key_match_wide_integers_at_the_extremes() {
    const DEGREE: usize = 2048;
    for limb in LIMBS {
        let prime = u64::from(limb.prime);
        // Both parts are as large as they get.
        let extreme = ((limb.prime / 2) >> 14 << 14) - 8193;
        for key in [extreme, limb.prime - extreme, limb.prime / 2, limb.prime - 8192] {
            let digits = Digits::new(limb, DEGREE, vec![extreme; DEGREE * DEGREE]);
            let sum = u64::from(extreme) * u64::from(key) % prime * DEGREE as u64 % prime;
            assert_eq!(
                digits.times(&[&SplitKey::new(limb, &[key; DEGREE])]),
                [[sum as u32; DEGREE]]
            );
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
