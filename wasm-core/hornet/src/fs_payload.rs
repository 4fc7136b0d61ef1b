//! The FS payload (HORNET §4.3.3), in which a set-up collects each hop's forwarding segment.

use crate::Error;
use crate::ciphers::{Key, MAC_BYTES, apply_stream, check_mac, prf, take};
use crate::header::LayerKeys;
use crate::packet::SEGMENTS_BYTES;
use crate::secret::{SEGMENT_BYTES, Segment};
use subtle::ConstantTimeEq;

const BLOCK: usize = MAC_BYTES + SEGMENT_BYTES;
const LAST_BLOCK: usize = SEGMENTS_BYTES - BLOCK;

/// `INIT_FS_PAYLOAD`.
pub fn init(seed: &Key) -> [u8; SEGMENTS_BYTES] {
    let mut fs_payload = [0; SEGMENTS_BYTES];
    apply_stream(seed, &mut fs_payload);
    fs_payload
}

/// `ADD_FS` (Algorithm 1). It inserts at the front, so a hop need not know its position.
pub fn add(fs_payload: &mut [u8], segment: &Segment, keys: &LayerKeys) {
    fs_payload.copy_within(..LAST_BLOCK, BLOCK);
    let (mac, rest) = fs_payload.split_at_mut(MAC_BYTES);
    rest[..SEGMENT_BYTES].copy_from_slice(segment);
    apply_stream(&keys.stream, rest);
    mac.copy_from_slice(&prf::<MAC_BYTES>(&keys.mac, &[rest]));
}

/// `RETRIEVE_FSES` (Algorithm 2). Returns the segments in the order of `path`.
pub fn retrieve(mut filled: &[u8], seed: &Key, path: &[&LayerKeys]) -> Result<Vec<Segment>, Error> {
    // The bytes that each hop dropped depend on no segment, so a dry run recomputes them.
    let mut dry_run = init(seed);
    let mut dropped = Vec::<[u8; BLOCK]>::new();
    for keys in path {
        dropped.push(take(&mut &dry_run[LAST_BLOCK..]));
        add(&mut dry_run, &[0; SEGMENT_BYTES], keys);
    }

    let mut fs_payload: [u8; SEGMENTS_BYTES] = take(&mut filled);
    let mut segments = Vec::new();
    for (keys, dropped) in path.iter().zip(dropped).rev() {
        let (mac, rest) = fs_payload.split_at_mut(MAC_BYTES);
        check_mac(prf(&keys.mac, &[rest]), mac)?;
        apply_stream(&keys.stream, rest);
        segments.insert(0, take(&mut &*rest));
        fs_payload.copy_within(BLOCK.., 0);
        fs_payload[LAST_BLOCK..].copy_from_slice(&dropped);
    }
    bool::from(fs_payload.ct_eq(&init(seed))).then_some(segments).ok_or(Error::Altered)
}
