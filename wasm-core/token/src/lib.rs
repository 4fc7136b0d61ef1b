//! The arithmetic of a Privacy Pass token: the verifiable oblivious PRF of RFC 9497.
//!
//! A client hides its token inputs in a [`BlindedBatch`]. The [`Issuer`] applies its secret key
//! to them unseen, and proves that it used the key that it advertises. The client removes the
//! blinds and is left with one authenticator for each input, which the issuer can check but cannot
//! connect with the issuance.
//!
//! The interface is bytes: elements and authenticators are concatenated in one slice. Message
//! framing belongs to the SDK.

mod client;
mod issuer;
#[cfg(feature = "p384")]
mod secret_key;
mod suite;

pub use client::BlindedBatch;
pub use issuer::Issuer;
#[cfg(feature = "p384")]
pub use secret_key::SecretKey;
#[cfg(feature = "p384")]
pub use suite::P384;
pub use suite::{Ristretto255, Suite};

/// What was wrong with the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A list is empty, longer than 65,535, or not a whole number of items.
    #[error("the batch has an impossible size")]
    BatchSize,
    /// An element is the identity, off the curve or not in its canonical encoding.
    #[error("an element is not a valid point, or is the identity")]
    Element,
    /// A public or secret key cannot be decoded or derived.
    #[error("the key is not valid")]
    Key,
    /// An input is longer than 65,535 bytes.
    #[error("an input is too long")]
    Input,
    /// The issuer did not show that it used the advertised key on exactly these elements.
    #[error("the issuer's proof does not hold for the advertised key")]
    Proof,
}
