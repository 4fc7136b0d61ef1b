//! The server as it is defined, on coefficients in wide integers: no limbs, slots or transforms.

use super::{random_rows, rng, rows_of, symbols};
use crate::kernel::with_simd;
use crate::modulus::{LIMBS, Q, crt};
use crate::packing::Query;
use crate::ring::Poly;
use crate::segment::Segment;
use crate::simd::portable::Portable;
use crate::{Crs, Kernel, bits, client};

const N: usize = 32;
const MODULUS: i128 = Q as i128;
type Coefficients = [i128; N];

fn add(a: Coefficients, b: Coefficients) -> Coefficients {
    std::array::from_fn(|at| (a[at] + b[at]).rem_euclid(MODULUS))
}

fn monomial(power: usize, factor: i128) -> Coefficients {
    let sign = if power % (2 * N) < N { 1 } else { -1 };
    std::array::from_fn(|at| if at == power % N { sign * factor } else { 0 })
}

fn multiply(a: Coefficients, b: Coefficients) -> Coefficients {
    let term = |i: usize, at: usize| if i <= at { a[i] * b[at - i] } else { -a[i] * b[at + N - i] };
    std::array::from_fn(|at| (0..N).map(|i| term(i, at)).sum::<i128>().rem_euclid(MODULUS))
}

/// Raises X to the power 5^image, or its negative in the second half.
fn automorphism(a: Coefficients, image: usize) -> Coefficients {
    let power = 5usize.pow((image % (N / 2)) as u32) % (2 * N);
    let power = if image < N / 2 { power } else { 2 * N - power };
    (0..N).map(|at| monomial(at * power, a[at])).fold([0; N], add)
}

fn centred(value: i128, modulus: i128) -> i128 {
    (value + modulus / 2).rem_euclid(modulus) - modulus / 2
}

fn digit(a: Coefficients) -> Coefficients {
    let [first, second] = LIMBS.map(|limb| i128::from(limb.prime));
    a.map(|value| centred((value - centred(value, second)) / second, first))
}

fn scale(value: i128, bits: u32) -> i128 {
    ((value << bits) + MODULUS / 2) / MODULUS % (1 << bits)
}

#[test]
fn the_server_answers_bit_for_bit_as_the_slow_model_does() {
    let (crs, mut rng) = (Crs::of_degree(N), rng(1));
    let plain = |slots: &Poly| -> Coefficients {
        let [first, second] = crs.ring.coefficients_of(Portable, slots.clone());
        std::array::from_fn(|at| crt([first[at], second[at]]).into())
    };
    let degree_inverse = MODULUS - (MODULUS - 1) / N as i128;

    // Few rows reach the hint one by one, and many by the transform.
    for count in [20, 75] {
        let rows = random_rows(count, N, &mut rng);
        let data: Vec<Coefficients> =
            rows.iter().map(|row| std::array::from_fn(|at| symbols(row)[at].into())).collect();
        let (_, request) = client::query(&crs, count, &[17], &mut rng);

        let mut masks: [Coefficients; N] = std::array::from_fn(|image| {
            let term = |(row, &symbols): (usize, &Coefficients)| {
                let shift = monomial(2 * N - row % N, degree_inverse);
                let weight = multiply(shift, plain(crs.selector_mask(row / N)));
                multiply(symbols, automorphism(weight, image))
            };
            data.iter().enumerate().map(term).fold([0; N], add)
        });
        let mut correction = [0; N];
        let steps = (1..N / 2).chain(N / 2 + 1..N).rev().map(|image| (image, image - 1, 0));
        for (image, onto, key) in steps.chain([(N / 2, 0, 1)]) {
            let digit = digit(masks[image]);
            let times_digit = |slots| multiply(digit, automorphism(plain(slots), onto));
            masks[onto] = add(masks[onto], times_digit(&crs.key_masks[key]));
            correction = add(correction, times_digit(&request.keys[key]));
        }
        let body = (0..N).map(|at| {
            let terms = data.iter().zip(&request.selector);
            let scan: i128 = terms.map(|(row, &weight)| row[at] * i128::from(weight)).sum();
            (scan + scale(correction[at], 32) + (1 << 18)).rem_euclid(1 << 32) as u32 >> 19
        });

        let mut expected = Vec::new();
        bits::pack(masks[0].map(|value| scale(value, 20) as u32), 20, &mut expected);
        bits::pack(body, 13, &mut expected);
        let queries = [Query::new(&crs.ring, request)];
        for kernel in Kernel::available() {
            let answers = with_simd!(kernel, simd => {
                Segment::new(simd, &crs, rows_of(&rows)).answer(simd, &crs, &queries)
            });
            assert_eq!(answers, [&expected[..]], "{}", kernel.name());
        }
    }
}
