//! HashX's uses of the SipHash round, four at a time. They start from a raw key and have no length
//! block, so a SipHash library cannot compute them.

use wide::bytemuck::cast;
use wide::{u8x16, u64x4};

pub type Key = [u64; 4];
type State = [u64x4; 4];

/// simd128 has no rotation, but can move whole bytes in one step.
#[inline(always)]
pub fn rotate_left<const BITS: u32>(words: u64x4) -> u64x4 {
    if !BITS.is_multiple_of(8) {
        return words << BITS | words >> (64 - BITS);
    }
    let order = [0x0706_0504_0302_0100u64, 0x0f0e_0d0c_0b0a_0908].map(|it| it.rotate_left(BITS));
    cast(cast::<_, [u8x16; 2]>(words).map(|bytes| bytes.shuffle(cast(order))))
}

#[inline(always)]
fn round([mut a, mut b, mut c, mut d]: State) -> State {
    a += b;
    c += d;
    b = rotate_left::<13>(b) ^ a;
    d = rotate_left::<16>(d) ^ c;
    a = rotate_left::<32>(a) + d;
    c += b;
    b = rotate_left::<17>(b) ^ c;
    d = rotate_left::<21>(d) ^ a;
    [a, b, rotate_left::<32>(c), d]
}

/// Nested, since the compiler does not unroll a loop this long for WebAssembly.
#[inline(always)]
fn four_rounds(state: State) -> State {
    round(round(round(round(state))))
}

/// Words of the generator's random stream.
#[inline(always)]
pub fn stream_words(key: Key, positions: u64x4) -> u64x4 {
    let [a, b, c, d] = key.map(u64x4::splat);
    let [a, b, c, d] = round([a, b, c, d ^ positions]);
    let [a, b, c, d] = round(round(round([a ^ positions, b, c ^ u64x4::splat(0xff), d])));
    a ^ b ^ c ^ d
}

/// The registers with which the program starts.
#[inline(always)]
pub fn initial_registers(key: Key, inputs: u64x4) -> [u64x4; 8] {
    let [a, b, c, d] = key.map(u64x4::splat);
    let [a, b, c, d] = round(round([a, b ^ u64x4::splat(0xee), c, d ^ inputs]));
    let [r0, r1, r2, r3] = four_rounds([a ^ inputs, b, c ^ u64x4::splat(0xee), d]);
    let [r4, r5, r6, r7] = four_rounds([r0, r1 ^ u64x4::splat(0xdd), r2, r3]);
    [r0, r1, r2, r3, r4, r5, r6, r7]
}

/// The hash, from the registers with which the program ends.
#[inline(always)]
pub fn digest(key: Key, [r0, r1, r2, r3, r4, r5, r6, r7]: [u64x4; 8]) -> [u64x4; 4] {
    let [a, b, c, d] = key.map(u64x4::splat);
    let low = round([r0 + a, r1 + b, r2, r3]);
    let high = round([r4, r5, r6 + c, r7 + d]);
    core::array::from_fn(|word| low[word] ^ high[word])
}
