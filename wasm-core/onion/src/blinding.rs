//! Key blinding (rend-spec-v3 §2.1): a key for each period, unlinkable to the address.

use crate::primitives::sha3;
use crate::{Address, Period};
use curve25519_dalek::scalar::{Scalar, clamp_integer};

/// The Ed25519 base point, as the exact string that is hashed.
const BASE_POINT: &str = "(15112221349535400772501151409588531511454012693041857206046113283949847762202, \
     46316835694926478169428394003475163141307993866256225615783033603165251855960)";

/// The key under which a descriptor is signed and stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlindedKey(pub [u8; 32]);

impl Address {
    /// The service's key for `period`.
    pub fn blind(&self, period: Period) -> BlindedKey {
        BlindedKey((self.point() * self.blinding_factor(period)).compress().to_bytes())
    }

    pub(crate) fn blinding_factor(&self, period: Period) -> Scalar {
        Scalar::from_bytes_mod_order(clamp_integer(sha3(&[
            b"Derive temporary signing key\0",
            self.key(),
            BASE_POINT.as_bytes(),
            b"key-blind",
            &period.number.to_be_bytes(),
            &u64::from(period.length.get()).to_be_bytes(),
        ])))
    }

    /// The secret that all who know the address share for the period of `blinded`.
    pub fn subcredential(&self, blinded: &BlindedKey) -> [u8; 32] {
        sha3(&[b"subcredential", &sha3(&[b"credential", self.key()]), &blinded.0])
    }
}
