//! A gate's key, in a suite that is chosen at run time.

use crate::{Error, Issuer, P384, Ristretto255};
use rand_core::CryptoRngCore;

/// The info string that RFC 9578 gives for key derivation.
const KEY_INFO: &[u8] = b"PrivacyPass";

/// An [`Issuer`] of either suite.
pub enum SecretKey {
    /// `ristretto255-SHA512`.
    Ristretto255(Issuer<Ristretto255>),
    /// `P384-SHA384`.
    P384(Issuer<P384>),
}

impl SecretKey {
    /// Derives a key for `ristretto255-SHA512` from a secret seed.
    pub fn ristretto255(seed: &[u8]) -> Result<Self, Error> {
        Issuer::derive_key_pair(seed, KEY_INFO).map(Self::Ristretto255)
    }

    /// Derives a key for `P384-SHA384` from a secret seed.
    pub fn p384(seed: &[u8]) -> Result<Self, Error> {
        Issuer::derive_key_pair(seed, KEY_INFO).map(Self::P384)
    }

    /// See [`Issuer::public_key`].
    pub fn public_key(&self) -> Vec<u8> {
        match self {
            Self::Ristretto255(issuer) => issuer.public_key(),
            Self::P384(issuer) => issuer.public_key(),
        }
    }

    /// See [`Issuer::blind_evaluate`].
    pub fn blind_evaluate(
        &self,
        blinded: &[u8],
        rng: &mut impl CryptoRngCore,
    ) -> Result<Vec<u8>, Error> {
        match self {
            Self::Ristretto255(issuer) => issuer.blind_evaluate(blinded, rng),
            Self::P384(issuer) => issuer.blind_evaluate(blinded, rng),
        }
    }

    /// See [`Issuer::verify`].
    pub fn verify(&self, input: &[u8], authenticator: &[u8]) -> bool {
        match self {
            Self::Ristretto255(issuer) => issuer.verify(input, authenticator),
            Self::P384(issuer) => issuer.verify(input, authenticator),
        }
    }
}
