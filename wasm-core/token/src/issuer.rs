//! The server's side of the protocol (RFC 9497, "VOPRF Protocol").

use crate::suite::decode_elements;
use crate::{Error, Suite};
use rand_core::CryptoRngCore;
use subtle::ConstantTimeEq;
use voprf::{BlindedElement, Group, VoprfServer};

/// One secret key.
pub struct Issuer<S: Suite>(VoprfServer<S>);

impl<S: Suite> Issuer<S> {
    /// `DeriveKeyPair` of RFC 9497.
    pub fn derive_key_pair(seed: &[u8], info: &[u8]) -> Result<Self, Error> {
        VoprfServer::new_from_seed(seed, info).map(Self).map_err(|_| Error::Key)
    }

    /// Takes an encoded scalar as the key.
    pub fn from_secret_key(scalar: &[u8]) -> Result<Self, Error> {
        if scalar.len() != S::PROOF_BYTES / 2 {
            return Err(Error::Key);
        }
        VoprfServer::new_with_key(scalar).map(Self).map_err(|_| Error::Key)
    }

    /// The encoded public key.
    pub fn public_key(&self) -> Vec<u8> {
        S::Group::serialize_elem(self.0.get_public_key()).to_vec()
    }

    /// `BlindEvaluate`. Returns the evaluated elements in order, then one batched DLEQ proof.
    ///
    /// Two proofs made with the same randomness reveal the key.
    pub fn blind_evaluate(
        &self,
        blinded: &[u8],
        rng: &mut impl CryptoRngCore,
    ) -> Result<Vec<u8>, Error> {
        let blinded = decode_elements::<S, _>(blinded, BlindedElement::deserialize)?;
        let result = self.0.batch_blind_evaluate(rng, &blinded).map_err(|_| Error::BatchSize)?;
        let elements = result.messages.iter().flat_map(|element| element.serialize());
        Ok(elements.chain(S::encode_proof(&result.proof)).collect())
    }

    /// Whether `authenticator` is this key's output for `input`, compared in constant time.
    pub fn verify(&self, input: &[u8], authenticator: &[u8]) -> bool {
        self.0.evaluate(input).is_ok_and(|expected| expected[..].ct_eq(authenticator).into())
    }
}
