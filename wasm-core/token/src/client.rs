//! The client's side of the protocol (RFC 9497, "VOPRF Protocol").

use crate::suite::{check_batch_size, decode_elements};
use crate::{Error, Suite};
use rand_core::CryptoRngCore;
use voprf::{EvaluationElement, Group, Proof, VoprfClient};

/// Inputs on their way to the issuer, each under a blind of its own.
pub struct BlindedBatch<S: Suite> {
    inputs: Vec<Vec<u8>>,
    blinds: Vec<VoprfClient<S>>,
    elements: Vec<u8>,
}

impl<S: Suite> BlindedBatch<S> {
    /// `Blind` for each input. Whoever can predict `rng` can link the tokens to their issuance.
    pub fn new(inputs: Vec<Vec<u8>>, rng: &mut impl CryptoRngCore) -> Result<Self, Error> {
        check_batch_size(inputs.len())?;
        let (mut blinds, mut elements) = (Vec::new(), Vec::new());
        for input in &inputs {
            u16::try_from(input.len()).map_err(|_| Error::Input)?;
            let blinded = VoprfClient::<S>::blind(input, rng).map_err(|_| Error::Input)?;
            elements.extend(blinded.message.serialize());
            blinds.push(blinded.state);
        }
        Ok(Self { inputs, blinds, elements })
    }

    /// The serialized blinded elements, for the issuer.
    pub fn elements(&self) -> &[u8] {
        &self.elements
    }

    /// `Finalize`: verifies the DLEQ proof, unblinds the evaluated elements and returns the
    /// authenticators. There is no way to get them without the proof being checked.
    pub fn finalize(self, public_key: &[u8], evaluation: &[u8]) -> Result<Vec<u8>, Error> {
        let keys = decode_elements::<S, _>(public_key, S::Group::deserialize_elem);
        let Ok(&[public_key]) = keys.as_deref() else {
            return Err(Error::Key);
        };
        if evaluation.len() != self.elements.len() + S::PROOF_BYTES {
            return Err(Error::BatchSize);
        }
        let (elements, proof) = evaluation.split_at(self.elements.len());
        let elements = decode_elements::<S, _>(elements, EvaluationElement::deserialize)?;
        let proof = Proof::deserialize(proof).map_err(|_| Error::Proof)?;

        let outputs =
            VoprfClient::batch_finalize(&self.inputs, &self.blinds, &elements, &proof, public_key)
                .map_err(|_| Error::Proof)?;
        let mut authenticators = Vec::new();
        for output in outputs {
            authenticators.extend(output.map_err(|_| Error::Input)?);
        }
        Ok(authenticators)
    }
}
