//! The number-theoretic transform in one limb: from coefficients to slots, and back.

use crate::matrix::{Line, WIDTH};
use crate::modulus::Limb;
use crate::simd::modular::{Shoup, reduce_once, vectors};
use crate::simd::portable::Portable;
use crate::simd::{Simd, Vector};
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
    by_exponent: Vec<u16>,
    forward: Fft,
    /// A cyclic transform of the slots, whose scales then undo the twist.
    backward: Fft,
}

/// A constant-geometry FFT: each layer joins the two halves of its input and interleaves the
/// results, so a single loop keeps all lanes busy in every layer.
struct Fft {
    /// The twiddles of each layer, which repeat along it.
    layers: Vec<Shoup<Vec<u32>>>,
    /// Where the last layer leaves each result.
    positions: Vec<u16>,
    /// A last factor for each result.
    scales: Shoup<Vec<u32>>,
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
            by_exponent[exponent / 2] = slot as u16;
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
    pub fn to_slots<S: Simd>(&self, simd: S, values: &mut [u32], scratch: &mut [u32]) {
        self.forward.run(simd, self.limb, values, scratch, false);
    }

    /// The reverse of [`Ntt::to_slots`].
    pub fn to_coefficients<S: Simd>(&self, simd: S, values: &mut [u32], scratch: &mut [u32]) {
        gather(values, &self.by_exponent, scratch);
        self.backward.run(simd, self.limb, values, scratch, true);
    }

    /// Erases its scratch space, so it is safe for secrets.
    pub fn slots(&self, mut values: Vec<u32>) -> Vec<u32> {
        self.to_slots(Portable, &mut values, &mut Zeroizing::new(vec![0; self.exponents.len()]));
        values
    }

    /// Transforms each column of a panel, in place. No lane meets another, so this takes half the
    /// time of [`Ntt::to_slots`]. Slots are left unreduced, each at its [`Ntt::row_of`].
    pub fn columns_to_slots<S: Simd>(&self, simd: S, panel: &mut [Line]) {
        let (prime, layers) = (self.limb.prime, &self.forward.layers);
        if layers.len() % 2 == 1 {
            one_layer(simd, panel, twiddle_of(&layers[0], 0), prime);
        }
        for layer in (layers.len() % 2..layers.len()).step_by(2) {
            two_layers(simd, panel, 1 << layer, [&layers[layer], &layers[layer + 1]], prime);
        }
    }

    #[inline(always)]
    pub fn row_of(&self, slot: usize) -> usize {
        self.forward.positions[slot].into()
    }
}

impl Fft {
    fn new(
        limb: Limb,
        twiddle: impl Fn(usize, usize) -> u32,
        positions: Vec<usize>,
        scale: impl Fn(usize) -> u32,
    ) -> Self {
        let degree = positions.len();
        // Short runs are repeated, which keeps the inner loop long.
        let layer = |blocks: usize| {
            let positions = 0..blocks.max(degree / 8).max(WIDTH);
            Shoup::of_each(limb, positions.map(|it| twiddle(blocks, it % blocks)).collect())
        };
        Self {
            layers: (0..degree.ilog2()).map(|number| layer(1 << number)).collect(),
            positions: positions.into_iter().map(|it| it as u16).collect(),
            scales: Shoup::of_each(limb, (0..degree).map(scale).collect()),
        }
    }

    /// The result goes to `values`. The input is there too, unless it `is_in_scratch`.
    fn run<S: Simd>(
        &self,
        simd: S,
        limb: Limb,
        values: &mut [u32],
        scratch: &mut [u32],
        is_in_scratch: bool,
    ) {
        simd.run(
            #[inline(always)]
            || {
                let prime = simd.splat(limb.prime);
                let (mut from, mut to) = (&mut *values, &mut *scratch);
                if is_in_scratch {
                    (from, to) = (to, from);
                }
                for twiddles in &self.layers {
                    butterflies(simd, from, to, twiddles, prime);
                    (from, to) = (to, from);
                }
                gather(from, &self.positions, to);
                if is_in_scratch == (self.layers.len() % 2 == 1) {
                    from.copy_from_slice(to);
                }
                let scales = self.scales.vectors(simd, 0);
                for (words, scale) in values.chunks_exact_mut(S::LANES).zip(scales) {
                    reduce_once(scale.times(simd.load(words), prime), prime).store(words);
                }
            },
        );
    }
}

/// Values grow by two primes in each of 11 layers, and 23 primes fit in a word: nothing is reduced.
#[inline(always)]
fn butterfly<V: Vector>(x: V, y: V, twiddle: Shoup<V>, prime: V) -> [V; 2] {
    let product = twiddle.times(y, prime);
    [x + product, x + (prime + prime) - product]
}

#[inline(always)]
fn butterflies<S: Simd>(
    simd: S,
    from: &[u32],
    to: &mut [u32],
    twiddles: &Shoup<Vec<u32>>,
    prime: S::Vector,
) {
    let (low, high) = from.split_at(from.len() / 2);
    let length = twiddles.value.len();
    let runs = low.chunks(length).zip(high.chunks(length)).zip(to.chunks_mut(2 * length));
    for ((low, high), pairs) in runs {
        let inputs = vectors(simd, low).zip(vectors(simd, high)).zip(twiddles.vectors(simd, 0));
        for (((x, y), twiddle), pair) in inputs.zip(pairs.chunks_exact_mut(2 * S::LANES)) {
            let [sum, difference] = butterfly(x, y, twiddle, prime);
            let [first, second] = sum.interleave(difference);
            first.store(pair);
            second.store(&mut pair[S::LANES..]);
        }
    }
}

#[inline(always)]
fn twiddle_of(layer: &Shoup<Vec<u32>>, block: usize) -> Shoup {
    Shoup { value: layer.value[block], quotient: layer.quotient[block] }
}

/// The first layer of [`Ntt::columns_to_slots`].
fn one_layer<S: Simd>(simd: S, panel: &mut [Line], twiddle: Shoup, prime: u32) {
    simd.run(
        #[inline(always)]
        || {
            let (twiddle, prime) = (twiddle.splat(simd), simd.splat(prime));
            let words = panel.as_flattened_mut();
            let (low, high) = words.split_at_mut(words.len() / 2);
            for (x, y) in low.chunks_exact_mut(S::LANES).zip(high.chunks_exact_mut(S::LANES)) {
                let [sum, difference] = butterfly(simd.load(x), simd.load(y), twiddle, prime);
                sum.store(x);
                difference.store(y);
            }
        },
    );
}

/// Two layers in one pass over memory. The first of them has `blocks` blocks.
fn two_layers<S: Simd>(
    simd: S,
    panel: &mut [Line],
    blocks: usize,
    [outer, inner]: [&Shoup<Vec<u32>>; 2],
    prime: u32,
) {
    simd.run(
        #[inline(always)]
        || {
            let (words, prime) = (panel.as_flattened_mut(), simd.splat(prime));
            let quarter = words.len() / blocks / 4;
            for (block, words) in words.chunks_exact_mut(4 * quarter).enumerate() {
                let both = twiddle_of(outer, block).splat(simd);
                let left = twiddle_of(inner, 2 * block).splat(simd);
                let right = twiddle_of(inner, 2 * block + 1).splat(simd);
                let (low, high) = words.split_at_mut(2 * quarter);
                let ((a, b), (c, d)) = (low.split_at_mut(quarter), high.split_at_mut(quarter));
                let low = a.chunks_exact_mut(S::LANES).zip(b.chunks_exact_mut(S::LANES));
                let high = c.chunks_exact_mut(S::LANES).zip(d.chunks_exact_mut(S::LANES));
                for ((a, b), (c, d)) in low.zip(high) {
                    let [w, y] = butterfly(simd.load(a), simd.load(c), both, prime);
                    let [x, z] = butterfly(simd.load(b), simd.load(d), both, prime);
                    let ([w, x], [y, z]) =
                        (butterfly(w, x, left, prime), butterfly(y, z, right, prime));
                    w.store(a);
                    x.store(b);
                    y.store(c);
                    z.store(d);
                }
            }
        },
    );
}

#[inline(always)]
fn gather(from: &[u32], positions: &[u16], to: &mut [u32]) {
    // The length is a power of two, so the mask changes nothing but spares a check of the bounds.
    let Some(last) = from.len().checked_sub(1) else { return };
    for (values, positions) in to.as_chunks_mut::<8>().0.iter_mut().zip(positions.as_chunks().0) {
        let positions: &[u16; 8] = positions;
        for (value, &position) in values.iter_mut().zip(positions) {
            *value = from[usize::from(position) & last];
        }
    }
}
