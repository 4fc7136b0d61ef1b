//! HashX's two uses of the SipHash round. Both start from a raw key and have no length block, so
//! a SipHash library cannot compute them.

pub type State = [u64; 4];

#[inline(always)]
pub fn rounds<const COUNT: usize>([mut a, mut b, mut c, mut d]: State) -> State {
    for _ in 0..COUNT {
        a = a.wrapping_add(b);
        c = c.wrapping_add(d);
        b = b.rotate_left(13) ^ a;
        d = d.rotate_left(16) ^ c;
        a = a.rotate_left(32).wrapping_add(d);
        c = c.wrapping_add(b);
        b = b.rotate_left(17) ^ c;
        d = d.rotate_left(21) ^ a;
        c = c.rotate_left(32);
    }
    [a, b, c, d]
}

/// One word of the generator's random stream.
#[inline(always)]
pub fn stream_word([a, b, c, d]: State, position: u64) -> u64 {
    let [a, b, c, d] = rounds::<1>([a, b, c, d ^ position]);
    let [a, b, c, d] = rounds::<3>([a ^ position, b, c ^ 0xff, d]);
    a ^ b ^ c ^ d
}

/// The registers with which the program starts for `input`.
#[inline(always)]
pub fn initial_registers([a, b, c, d]: State, input: u64) -> [u64; 8] {
    let [a, b, c, d] = rounds::<2>([a, b ^ 0xee, c, d ^ input]);
    let [r0, r1, r2, r3] = rounds::<4>([a ^ input, b, c ^ 0xee, d]);
    let [r4, r5, r6, r7] = rounds::<4>([r0, r1 ^ 0xdd, r2, r3]);
    [r0, r1, r2, r3, r4, r5, r6, r7]
}
