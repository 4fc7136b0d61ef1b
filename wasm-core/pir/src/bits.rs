//! Bit packing of fixed-width numbers, least significant bit first.

pub fn length(count: usize, width: u32) -> usize {
    (count * width as usize).div_ceil(8)
}

pub fn pack(values: impl IntoIterator<Item = u32>, width: u32, bytes: &mut Vec<u8>) {
    let (mut held, mut bits) = (0u64, 0);
    for value in values {
        held |= u64::from(value) << bits;
        bits += width;
        if bits >= 32 {
            bytes.extend_from_slice(&(held as u32).to_le_bytes());
            (held, bits) = (held >> 32, bits - 32);
        }
    }
    bytes.extend_from_slice(&held.to_le_bytes()[..length(1, bits)]);
}

/// Takes `count` numbers off the front. Bytes that are not there count as zero.
pub fn unpack(bytes: &mut &[u8], count: usize, width: u32) -> Vec<u32> {
    let (taken, rest) = bytes.split_at(length(count, width).min(bytes.len()));
    *bytes = rest;
    let mut padded = taken.to_vec();
    padded.resize(length(count, width) + 8, 0);
    let number = |index: usize| {
        let bit = index * width as usize;
        let word = padded[bit / 8..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word));
        (word >> (bit % 8) & ((1 << width) - 1)) as u32
    };
    (0..count).map(number).collect()
}
