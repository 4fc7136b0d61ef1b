//! GF(2^8), modulo x^8 + x^4 + x^3 + x^2 + 1. Addition is XOR, and 2 generates the rest.

use bytemuck::cast;
use wide::{i8x16, u8x16};

const REDUCTION: u8 = 0x1d;

/// The powers of 2, from the 0th.
pub const POWERS: [u8; 255] = {
    let mut powers = [1; 255];
    let mut at = 1;
    while at < 255 {
        powers[at] = double(powers[at - 1]);
        at += 1;
    }
    powers
};

const fn double(value: u8) -> u8 {
    (value << 1) ^ ((value >> 7) * REDUCTION)
}

/// Multiplies by 2, sixteen bytes at a time: simd128 in WebAssembly.
pub fn double_each(vectors: &mut [u8x16]) {
    // If LLVM saw these it would shift bytes, which x86 cannot do and engines emulate slowly.
    let [zero, reduction] = std::hint::black_box([0, REDUCTION]).map(u8x16::splat);
    for values in vectors {
        let carries = cast::<_, i8x16>(*values).simd_lt(cast::<_, i8x16>(zero));
        *values = (*values + (*values ^ zero)) ^ (cast::<_, u8x16>(carries) & reduction);
    }
}

pub fn multiply(a: u8, b: u8) -> u8 {
    (0..8).rev().fold(0, |product, bit| double(product) ^ ((b >> bit & 1) * a))
}

/// Every nonzero value's order divides 255, so its 254th power is its inverse.
pub fn invert(value: u8) -> u8 {
    (0..254).fold(1, |power, _| multiply(power, value))
}
