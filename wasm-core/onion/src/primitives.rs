//! The hash and the KDF of rend-spec-v3 §0.3, over concatenated parts, and a byte reader.

use sha3::digest::{ExtendableOutput, Update, XofReader};
use sha3::{Digest, Sha3_256, Shake256};

pub fn sha3(parts: &[&[u8]]) -> [u8; 32] {
    parts.iter().fold(Sha3_256::new(), Digest::chain_update).finalize().into()
}

pub fn shake(parts: &[&[u8]]) -> impl XofReader + use<> {
    parts.iter().fold(Shake256::default(), Update::chain).finalize_xof()
}

pub fn read<const LENGTH: usize>(stream: &mut impl XofReader) -> [u8; LENGTH] {
    let mut bytes = [0; LENGTH];
    stream.read(&mut bytes);
    bytes
}

/// Takes the next bytes off the front.
pub fn take<const LENGTH: usize>(bytes: &mut &[u8]) -> Option<[u8; LENGTH]> {
    bytes.split_off(..LENGTH)?.try_into().ok()
}
