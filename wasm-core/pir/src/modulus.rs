//! Arithmetic modulo q, the product of two primes, in a residue number system: one *limb* for each
//! prime. Clients use it on secrets, so it neither branches nor divides.

#[derive(Clone, Copy)]
pub struct Limb {
    pub prime: u32,
    pub bits: u32,
    /// A root of unity of order 4096.
    pub root: u32,
    /// 2^(2 × bits) / prime, for Barrett reduction.
    reciprocal: u64,
    /// 2^32 mod the prime, and the inverse of the prime mod 2^32.
    word: u32,
    inverse: u32,
}

pub const LIMBS: [Limb; 2] = [Limb::new(48_181_249, 7_685), Limb::new(186_695_681, 108_946)];
pub const Q: u64 = LIMBS[0].prime as u64 * LIMBS[1].prime as u64;

/// The inverse of the second prime modulo the first.
pub const SECOND_INVERSE: u32 = 40_610_052;

impl Limb {
    const fn new(prime: u32, root: u32) -> Self {
        let bits = prime.ilog2() + 1;
        let (word, inverse) = (prime.wrapping_neg() % prime, prime.wrapping_pow(u32::MAX >> 1));
        Self { prime, bits, root, reciprocal: (1 << (2 * bits)) / prime as u64, word, inverse }
    }

    /// Reduces from [0, 2p) to [0, p).
    #[inline(always)]
    pub fn reduce_once(self, value: u32) -> u32 {
        let less = value.wrapping_sub(self.prime);
        less.wrapping_add(self.prime & (less.cast_signed() >> 31).cast_unsigned())
    }

    /// For values of up to twice the limb's width.
    #[inline(always)]
    pub fn reduce(self, value: u64) -> u32 {
        let quotient = ((value >> (self.bits - 1)) * self.reciprocal) >> (self.bits + 1);
        self.reduce_once(self.reduce_once((value - quotient * u64::from(self.prime)) as u32))
    }

    #[inline(always)]
    pub fn add(self, a: u32, b: u32) -> u32 {
        self.reduce_once(a + b)
    }

    #[inline(always)]
    pub fn sub(self, a: u32, b: u32) -> u32 {
        self.reduce_once(a + self.prime - b)
    }

    #[inline(always)]
    pub fn mul(self, a: u32, b: u32) -> u32 {
        self.reduce(u64::from(a) * u64::from(b))
    }

    /// The residue of a value whose magnitude is below the prime.
    #[inline(always)]
    pub fn lift(self, value: i32) -> u32 {
        self.reduce_once(self.prime.wrapping_add_signed(value))
    }

    /// `value` × 2^32 / prime, rounded down, for [`crate::simd::modular::Shoup`].
    #[inline(always)]
    pub fn quotient(self, value: u32) -> u32 {
        // Without its remainder the division is exact, and so a multiplication mod 2^32.
        self.mul(value, self.word).wrapping_neg().wrapping_mul(self.inverse)
    }

    /// Exponentiation, whose timing reveals the exponent.
    pub fn pow(self, base: u32, exponent: usize) -> u32 {
        (0..usize::BITS - exponent.leading_zeros()).rev().fold(1, |power, bit| {
            self.mul(self.mul(power, power), if exponent >> bit & 1 == 1 { base } else { 1 })
        })
    }
}

/// The number below q that has these residues, by the Chinese remainder theorem.
#[inline(always)]
pub fn crt([first, second]: [u32; 2]) -> u64 {
    let limb = LIMBS[0];
    let steps = limb.mul(limb.sub(first, limb.reduce(second.into())), SECOND_INVERSE);
    u64::from(second) + u64::from(LIMBS[1].prime) * u64::from(steps)
}

/// Modulus switching: rounds a value modulo q to the nearest modulo 2^`bits`.
#[inline(always)]
pub fn switch_modulus(value: u64, bits: u32) -> u32 {
    const PRECISION: u32 = 116;
    const RECIPROCAL: u128 = (1 << PRECISION) / Q as u128;
    let shift = PRECISION - bits;
    ((u128::from(value) * RECIPROCAL + (1 << (shift - 1))) >> shift) as u32
        & (u32::MAX >> (32 - bits))
}
