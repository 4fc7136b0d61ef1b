//! The number-theoretic transform in one limb: from coefficients to slots, and back.

use crate::modulus::Limb;
use crate::simd::{Shoup, fours, fours_mut, reduce_once};
use wide::u32x4;
use zeroize::Zeroizing;

const ROOT_ORDER: usize = 4096;

pub struct Ntt {
    pub limb: Limb,
    /// The powers of a root of order 2n.
    pub powers: Vec<u32>,
    /// The exponent of each slot.
    pub exponents: Vec<usize>,
    pub degree_inverse: u32,
    /// The slots by rising exponent.
    by_exponent: Vec<usize>,
    forward: Fft,
    /// A cyclic transform of the slots, whose scales then undo the twist.
    backward: Fft,
}

/// A constant-geometry FFT: each layer joins the two halves of its input and interleaves the
/// results, so a single loop keeps four SIMD lanes busy in every layer.
struct Fft {
    /// The twiddles of each layer, which repeat along it.
    layers: Vec<Vec<Shoup>>,
    /// Where the last layer leaves each result.
    positions: Vec<usize>,
    /// A last factor for each result.
    scales: Vec<Shoup>,
}

impl Ntt {
    pub fn new(limb: Limb, degree: usize) -> Self {
        let order = 2 * degree;
        let root = limb.pow(limb.root, ROOT_ORDER / order);
        let powers: Vec<_> =
            std::iter::successors(Some(1), |&x| Some(limb.mul(x, root))).take(order).collect();
        let fives = std::iter::successors(Some(1), |&x| Some(x * 5 % order)).take(degree / 2);
        let exponents: Vec<_> =
            fives.clone().chain(fives.map(|exponent| order - exponent)).collect();
        let mut by_exponent = vec![0; degree];
        for (slot, exponent) in exponents.iter().enumerate() {
            by_exponent[exponent / 2] = slot;
        }

        let degree_inverse = limb.pow(degree as u32, limb.prime as usize - 2);
        let reversed = |index: usize| index.reverse_bits() >> (usize::BITS - degree.ilog2());
        let inverse_power = |exponent: usize| powers[(order - exponent) % order];
        let forward = Fft::new(
            limb,
            |blocks, block| powers[reversed(blocks + block)],
            exponents.iter().map(|exponent| reversed(exponent / 2)).collect(),
            |_| 1,
        );
        let backward = Fft::new(
            limb,
            |_, block| inverse_power(reversed(block)),
            (0..degree).map(reversed).collect(),
            |position| limb.mul(inverse_power(position), degree_inverse),
        );
        Self { limb, powers, exponents, degree_inverse, by_exponent, forward, backward }
    }

    /// Turns coefficients into slots. `scratch` has the same length, and keeps intermediate values.
    pub fn to_slots(&self, values: &mut [u32], scratch: &mut [u32]) {
        scratch.copy_from_slice(values);
        self.forward.run(self.limb, scratch, values);
    }

    /// The reverse of [`Ntt::to_slots`].
    pub fn to_coefficients(&self, values: &mut [u32], scratch: &mut [u32]) {
        gather(values, &self.by_exponent, scratch);
        self.backward.run(self.limb, scratch, values);
    }

    /// Erases its scratch space, so it is safe for secrets.
    pub fn slots(&self, mut values: Vec<u32>) -> Vec<u32> {
        self.to_slots(&mut values, &mut Zeroizing::new(vec![0; self.exponents.len()]));
        values
    }

    /// Erases its scratch space, so it is safe for secrets.
    pub fn coefficients(&self, mut values: Vec<u32>) -> Vec<u32> {
        self.to_coefficients(&mut values, &mut Zeroizing::new(vec![0; self.exponents.len()]));
        values
    }
}

impl Fft {
    fn new(
        limb: Limb,
        twiddle: impl Fn(usize, usize) -> u32,
        positions: Vec<usize>,
        scale: impl Fn(usize) -> u32,
    ) -> Self {
        let factors = |count: usize, value: &dyn Fn(usize) -> u32| {
            let four = |first| Shoup::new(limb, std::array::from_fn(|lane| value(first + lane)));
            (0..count).step_by(4).map(four).collect()
        };
        let degree = positions.len();
        // Short runs are repeated, which keeps the inner loop long.
        let layer = |blocks: usize| {
            factors(blocks.max(degree / 8), &|position| twiddle(blocks, position % blocks))
        };
        let layers = (0..degree.ilog2()).map(|number| layer(1 << number)).collect();
        Self { layers, positions, scales: factors(degree, &scale) }
    }

    /// Overwrites `input`.
    fn run(&self, limb: Limb, input: &mut [u32], output: &mut [u32]) {
        let prime = u32x4::splat(limb.prime);
        let (mut from, mut to) = (&mut *input, &mut *output);
        for twiddles in &self.layers {
            butterflies(from, to, twiddles, prime);
            (from, to) = (to, from);
        }
        if self.layers.len() % 2 == 1 {
            to.copy_from_slice(from);
        }
        gather(input, &self.positions, output);
        for (four, scale) in fours_mut(output).iter_mut().zip(&self.scales) {
            *four = reduce_once(scale.times((*four).into(), prime), prime).to_array();
        }
    }
}

/// Values grow by two primes in each of 11 layers, and 23 primes fit in a word: nothing is reduced.
fn butterflies(from: &[u32], to: &mut [u32], twiddles: &[Shoup], prime: u32x4) {
    let (low, high) = fours(from).split_at(from.len() / 8);
    let (pairs, _) = fours_mut(to).as_chunks_mut::<2>();
    let length = twiddles.len();
    let runs = low.chunks(length).zip(high.chunks(length)).zip(pairs.chunks_mut(length));
    for ((low, high), pairs) in runs {
        for (((&x, &y), twiddle), pair) in low.iter().zip(high).zip(twiddles).zip(pairs) {
            let (x, product) = (u32x4::from_array(x), twiddle.times(y.into(), prime));
            let (sum, difference) = (x + product, x + (prime + prime) - product);
            *pair = [sum.interleave_low(difference), sum.interleave_high(difference)]
                .map(u32x4::to_array);
        }
    }
}

fn gather(from: &[u32], positions: &[usize], to: &mut [u32]) {
    for (value, &position) in to.iter_mut().zip(positions) {
        *value = from[position];
    }
}
