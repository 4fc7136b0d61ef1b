//! Numbers of a fixed width, end to end, least significant bit first.

pub fn length(count: usize, width: u32) -> usize {
    (count * width as usize).div_ceil(8)
}

pub fn pack(values: impl IntoIterator<Item = u32>, width: u32, bytes: &mut Vec<u8>) {
    let (mut held, mut bits) = (0u64, 0);
    for value in values {
        held |= u64::from(value) << bits;
        bits += width;
        while bits >= 8 {
            bytes.push(held as u8);
            (held, bits) = (held >> 8, bits - 8);
        }
    }
    if bits > 0 {
        bytes.push(held as u8);
    }
}

/// Takes `count` numbers off the front. Bytes that are not there count as zero.
pub fn unpack(bytes: &mut &[u8], count: usize, width: u32) -> Vec<u32> {
    let (mut held, mut bits) = (0u64, 0);
    let next = |_| {
        while bits < width {
            held |= u64::from(bytes.split_off_first().copied().unwrap_or(0)) << bits;
            bits += 8;
        }
        let value = held & ((1 << width) - 1);
        (held, bits) = (held >> width, bits - width);
        value as u32
    };
    (0..count).map(next).collect()
}
