//! The paper's FS payload, in which a set-up collects a segment from each hop.

use crate::Error;
use crate::ciphers::{Key, MAC_BYTES, apply_stream, check_mac, prf, take};
use crate::header::LayerKeys;
use crate::packet::SEGMENTS_BYTES;
use crate::secret::{SEGMENT_BYTES, Segment};
use subtle::ConstantTimeEq;

const SLOT: usize = MAC_BYTES + SEGMENT_BYTES;
const LAST_SLOT: usize = SEGMENTS_BYTES - SLOT;

pub fn start(seed: &Key) -> [u8; SEGMENTS_BYTES] {
    let mut collection = [0; SEGMENTS_BYTES];
    apply_stream(seed, &mut collection);
    collection
}

/// Always at the front, so that no hop needs to know its place.
pub fn add(collection: &mut [u8], segment: &Segment, keys: &LayerKeys) {
    collection.copy_within(..LAST_SLOT, SLOT);
    let (mac, rest) = collection.split_at_mut(MAC_BYTES);
    rest[..SEGMENT_BYTES].copy_from_slice(segment);
    apply_stream(&keys.stream, rest);
    mac.copy_from_slice(&prf::<MAC_BYTES>(&keys.mac, &[rest]));
}

/// The segments in the order of `path`.
pub fn retrieve(mut filled: &[u8], seed: &Key, path: &[&LayerKeys]) -> Result<Vec<Segment>, Error> {
    // What each hop pushed off the end does not depend on any segment, so a rehearsal finds it.
    let mut rehearsal = start(seed);
    let mut dropped = Vec::<[u8; SLOT]>::new();
    for keys in path {
        dropped.push(take(&mut &rehearsal[LAST_SLOT..]));
        add(&mut rehearsal, &[0; SEGMENT_BYTES], keys);
    }

    let mut collection: [u8; SEGMENTS_BYTES] = take(&mut filled);
    let mut segments = Vec::new();
    for (keys, dropped) in path.iter().zip(dropped).rev() {
        let (mac, rest) = collection.split_at_mut(MAC_BYTES);
        check_mac(prf(&keys.mac, &[rest]), mac)?;
        apply_stream(&keys.stream, rest);
        segments.insert(0, take(&mut &*rest));
        collection.copy_within(SLOT.., 0);
        collection[LAST_SLOT..].copy_from_slice(&dropped);
    }
    bool::from(collection.ct_eq(&start(seed))).then_some(segments).ok_or(Error::Altered)
}
