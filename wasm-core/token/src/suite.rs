//! The two cipher suites (RFC 9497 §4), and the one decoder for elements from the wire.

use crate::Error;
use sha2::digest::core_api::BlockSizeUser;
use sha2::digest::typenum::{IsLess, IsLessOrEqual, U256};
use sha2::digest::{FixedOutput, HashMarker, OutputSizeUser};

/// `P384-SHA384`, for token type 0x0001.
#[cfg(feature = "p384")]
pub use p384::NistP384 as P384;
/// `ristretto255-SHA512`, for token type 0x0005.
pub use voprf::Ristretto255;

/// A cipher suite of RFC 9497.
pub trait Suite: voprf::CipherSuite<Hash = Self::Digest> + Sized {
    /// The suite's hash. Naming its bounds here spares every user from repeating them.
    type Digest: BlockSizeUser
        + Default
        + FixedOutput
        + HashMarker
        + OutputSizeUser<
            OutputSize: IsLess<U256> + IsLessOrEqual<<Self::Digest as BlockSizeUser>::BlockSize>,
        >;

    /// Ne: the length of an element or a public key.
    const ELEMENT_BYTES: usize;
    /// The length of a proof: two scalars.
    const PROOF_BYTES: usize;

    /// Rules out the encodings that the curve library reads but RFC 9497 does not allow.
    fn allows_encoding(element: &[u8]) -> bool;

    /// Serializes a proof.
    fn encode_proof(proof: &voprf::Proof<Self>) -> Vec<u8>;
}

impl Suite for Ristretto255 {
    type Digest = sha2::Sha512;
    const ELEMENT_BYTES: usize = 32;
    const PROOF_BYTES: usize = 64;

    fn allows_encoding(_: &[u8]) -> bool {
        true
    }

    fn encode_proof(proof: &voprf::Proof<Self>) -> Vec<u8> {
        proof.serialize().to_vec()
    }
}

#[cfg(feature = "p384")]
impl Suite for P384 {
    type Digest = sha2::Sha384;
    const ELEMENT_BYTES: usize = 49;
    const PROOF_BYTES: usize = 96;

    /// The library also reads the "compact" form, tagged 5, which has the same length.
    fn allows_encoding(element: &[u8]) -> bool {
        matches!(element.first(), Some(2 | 3))
    }

    fn encode_proof(proof: &voprf::Proof<Self>) -> Vec<u8> {
        proof.serialize().to_vec()
    }
}

/// Cuts `bytes` into elements and reads each with `decode`, which refuses the identity.
pub(crate) fn decode_elements<S: Suite, Element>(
    bytes: &[u8],
    decode: impl Fn(&[u8]) -> voprf::Result<Element>,
) -> Result<Vec<Element>, Error> {
    check_batch_size(bytes.len() / S::ELEMENT_BYTES)?;
    if !bytes.len().is_multiple_of(S::ELEMENT_BYTES) {
        return Err(Error::BatchSize);
    }
    let decode_one = |element| decode(element).ok().filter(|_| S::allows_encoding(element));
    bytes
        .chunks(S::ELEMENT_BYTES)
        .map(|element| decode_one(element).ok_or(Error::Element))
        .collect()
}

pub(crate) fn check_batch_size(count: usize) -> Result<(), Error> {
    match u16::try_from(count) {
        Ok(1..) => Ok(()),
        _ => Err(Error::BatchSize),
    }
}
