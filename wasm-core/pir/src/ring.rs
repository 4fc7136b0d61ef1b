//! Polynomials modulo X^n + 1, and their *slots*: their values at the odd powers of a root of unity.
//!
//! Slot u of the first half is at the exponent 5^u, and of the second half at its negative. In that
//! order a product is taken slot by slot, and an automorphism of the ring only rotates the halves
//! or swaps them.

use crate::modulus::{LIMBS, Limb};

/// Coefficients or slots, in each limb.
pub type Poly = [Vec<u32>; 2];

const ROOT_ORDER: usize = 4096;

pub struct Ring {
    pub degree: usize,
    pub transforms: [Transform; 2],
}

/// The number-theoretic transform in one limb.
pub struct Transform {
    pub limb: Limb,
    /// The powers of a root of order 2n.
    pub powers: Vec<u32>,
    /// The exponent of each slot.
    pub exponents: Vec<usize>,
    pub degree_inverse: u32,
    /// Where the butterflies leave each slot.
    positions: Vec<usize>,
    forward: Vec<Twiddle>,
    backward: Vec<Twiddle>,
}

/// A constant factor, with the quotient that makes multiplying by it cheap (Shoup).
#[derive(Clone, Copy)]
struct Twiddle {
    value: u32,
    quotient: u32,
}

impl Twiddle {
    fn new(value: u32, limb: Limb) -> Self {
        Self { value, quotient: ((u64::from(value) << 32) / u64::from(limb.prime)) as u32 }
    }

    #[inline(always)]
    fn times(self, x: u32, limb: Limb) -> u32 {
        let estimate = ((u64::from(x) * u64::from(self.quotient)) >> 32) as u32;
        limb.fold(x.wrapping_mul(self.value).wrapping_sub(estimate.wrapping_mul(limb.prime)))
    }
}

impl Ring {
    pub fn new(degree: usize) -> Self {
        Self { degree, transforms: LIMBS.map(|limb| Transform::new(limb, degree)) }
    }

    /// The slot whose exponent is the product of those of `slot` and `by`.
    #[inline(always)]
    pub fn turn(&self, slot: usize, by: usize) -> usize {
        let half = self.degree / 2;
        ((slot ^ by) & half) | ((slot + by) & (half - 1))
    }

    /// The slots of the automorphism that raises X to the exponent of slot `by`, as four runs.
    pub fn turned<'a>(&self, slots: &'a [u32], by: usize) -> [&'a [u32]; 4] {
        let half = self.degree / 2;
        let (first, second) = slots.split_at(half);
        let (first, second) = if by < half { (first, second) } else { (second, first) };
        let offset = by % half;
        [&first[offset..], &first[..offset], &second[offset..], &second[..offset]]
    }

    /// The slots of a polynomial with small coefficients.
    pub fn slots_of(&self, coefficients: &[i32]) -> Poly {
        self.transforms.each_ref().map(|transform| {
            transform.slots(coefficients.iter().map(|&value| transform.limb.lift(value)).collect())
        })
    }

    pub fn coefficients_of(&self, slots: &Poly) -> Poly {
        [0, 1].map(|limb| self.transforms[limb].coefficients(&slots[limb]))
    }

    /// A polynomial from a function of limb number and position.
    pub fn build(&self, value: impl Fn(usize, usize) -> u32) -> Poly {
        [0, 1].map(|limb| (0..self.degree).map(|position| value(limb, position)).collect())
    }
}

impl Transform {
    fn new(limb: Limb, degree: usize) -> Self {
        let order = 2 * degree;
        let root = limb.pow(limb.root, ROOT_ORDER / order);
        let powers: Vec<_> =
            std::iter::successors(Some(1), |&x| Some(limb.mul(x, root))).take(order).collect();
        let fives = std::iter::successors(Some(1), |&x| Some(x * 5 % order)).take(degree / 2);
        let exponents: Vec<_> =
            fives.clone().chain(fives.map(|exponent| order - exponent)).collect();

        let reversed = |index: usize| index.reverse_bits() >> (usize::BITS - degree.ilog2());
        let twiddle = |exponent: usize| Twiddle::new(powers[exponent % order], limb);
        Self {
            limb,
            degree_inverse: limb.pow(degree as u32, limb.prime as usize - 2),
            positions: exponents.iter().map(|exponent| reversed(exponent / 2)).collect(),
            forward: (0..degree).map(|index| twiddle(reversed(index))).collect(),
            backward: (0..degree).map(|index| twiddle(order - reversed(index))).collect(),
            powers,
            exponents,
        }
    }

    /// Missing coefficients count as zero.
    pub fn slots(&self, mut values: Vec<u32>) -> Vec<u32> {
        let (limb, degree) = (self.limb, self.positions.len());
        values.resize(degree, 0);
        for layer in 0..degree.ilog2() {
            layer_of(&mut values, &self.forward[1 << layer..2 << layer], |x, y, twiddle| {
                let product = twiddle.times(y, limb);
                (limb.add(x, product), limb.sub(x, product))
            });
        }
        self.positions.iter().map(|&position| values[position]).collect()
    }

    pub fn coefficients(&self, slots: &[u32]) -> Vec<u32> {
        let limb = self.limb;
        let mut values = vec![0; slots.len()];
        for (&position, &slot) in self.positions.iter().zip(slots) {
            values[position] = limb.mul(slot, self.degree_inverse);
        }
        for layer in (0..slots.len().ilog2()).rev() {
            layer_of(&mut values, &self.backward[1 << layer..2 << layer], |x, y, twiddle| {
                (limb.add(x, y), twiddle.times(limb.sub(x, y), limb))
            });
        }
        values
    }
}

/// Cuts `values` into a block for each twiddle, and joins the halves of each by `butterfly`.
#[inline(always)]
fn layer_of(
    values: &mut [u32],
    twiddles: &[Twiddle],
    butterfly: impl Fn(u32, u32, Twiddle) -> (u32, u32),
) {
    let length = values.len() / twiddles.len();
    for (block, &twiddle) in values.chunks_exact_mut(length).zip(twiddles) {
        let (low, high) = block.split_at_mut(length / 2);
        for (x, y) in low.iter_mut().zip(high) {
            (*x, *y) = butterfly(*x, *y, twiddle);
        }
    }
}

/// Visits `targets`, `factors` and the runs of [`Ring::turned`] together.
#[inline(always)]
pub fn zip_turned<Target>(
    targets: &mut [Target],
    factors: &[u32],
    turned: [&[u32]; 4],
    visit: impl Fn(&mut Target, u32, u32),
) {
    let mut start = 0;
    for run in turned {
        for ((target, &factor), &slot) in
            targets[start..].iter_mut().zip(&factors[start..]).zip(run)
        {
            visit(target, factor, slot);
        }
        start += run.len();
    }
}
