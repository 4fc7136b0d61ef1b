//! A service's secret identity key, and the one thing that Postern signs with it.

use crate::commitments::Delegation;
use crate::primitives::sha3;
use crate::{Address, AddressError, Period, Signer};
use curve25519_dalek::{EdwardsPoint, Scalar};
use ed25519_dalek::hazmat::{ExpandedSecretKey, raw_sign};
use ed25519_dalek::{SigningKey, VerifyingKey};

/// The key that owns an address.
pub struct Identity {
    secret: ExpandedSecretKey,
    address: Address,
}

impl Identity {
    /// From the form that tor stores: a scalar, and then the secret that nonces derive from.
    pub fn from_expanded([scalar, hash_prefix]: [[u8; 32]; 2]) -> Result<Self, AddressError> {
        // Not clamped again: keys that were searched for a vanity address need not be clamped.
        let scalar = Scalar::from_bytes_mod_order(scalar);
        let address = Address::from_key(EdwardsPoint::mul_base(&scalar).compress().to_bytes())?;
        Ok(Self { secret: ExpandedSecretKey { scalar, hash_prefix }, address })
    }

    /// The address that it owns.
    pub fn address(&self) -> Address {
        self.address
    }

    /// A key that can sign commitments for `period`, and nothing else. Always the same one, so that
    /// replicas agree; and unrelated to other periods' keys, so that a directory cannot link them.
    pub fn certify(&self, period: Period) -> Signer {
        let blinded_key = self.address.blind(period);
        let derive = |label: &[u8]| sha3(&[label, &self.secret.hash_prefix, &blinded_key.0]);
        let key = SigningKey::from_bytes(&derive(b"Postern commitments v1 signing key"));
        let blinded = ExpandedSecretKey {
            scalar: self.secret.scalar * self.address.blinding_factor(period),
            hash_prefix: derive(b"Postern commitments v1 nonces"),
        };

        // Clients with a slow clock still ask for a period some hours after its end.
        let end = Period { number: period.number.saturating_add(1), ..period }.start();
        let expires = end.saturating_add(u64::from(period.length.get()) * 60 / 4);
        let delegation =
            Delegation { blinded_key, signing_key: key.verifying_key().to_bytes(), expires };
        let signature = raw_sign::<sha2::Sha512>(
            &blinded,
            &delegation.message(),
            &VerifyingKey::from(&blinded),
        );
        Signer::new(key, [delegation.to_bytes(), signature.to_bytes().to_vec()].concat())
    }
}
