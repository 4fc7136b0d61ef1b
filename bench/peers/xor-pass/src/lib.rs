//! One XOR pass over 1,702 records of 16 KiB: what merely reading them costs in WebAssembly.

use std::hint::black_box;
use std::sync::LazyLock;
use wide::u32x4;

const VECTORS: u32 = 1702 * 16 * 1024 / 16;

/// Not zeros, which the system could serve from a single page.
static RECORDS: LazyLock<Vec<u32x4>> = LazyLock::new(|| (0..VECTORS).map(u32x4::splat).collect());

#[unsafe(no_mangle)]
pub extern "C" fn pass() -> u32 {
    let mut sums = [u32x4::ZERO; 4];
    for line in black_box(RECORDS.as_slice()).as_chunks::<4>().0 {
        sums = std::array::from_fn(|lane| sums[lane] ^ line[lane]);
    }
    sums.into_iter().flat_map(u32x4::to_array).fold(0, u32::wrapping_add)
}
