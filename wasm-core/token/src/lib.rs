//! The arithmetic of a Privacy Pass token: the verifiable oblivious PRF of RFC 9497.
//!
//! A client hides its token inputs in a [`BlindedBatch`]. The [`Issuer`] applies its secret key
//! to them unseen, and proves that it used the key that it advertises. The client removes the
//! blinds and is left with one authenticator for each input, which the issuer can check but cannot
//! connect with the issuance.
//!
//! The interface is bytes: elements and authenticators travel end to end in one slice. Message
//! framing belongs to the SDK.

mod client;
mod error;
mod issuer;
mod suite;

pub use client::BlindedBatch;
pub use error::Error;
pub use issuer::Issuer;
#[cfg(feature = "p384")]
pub use suite::P384;
pub use suite::{Ristretto255, Suite};
