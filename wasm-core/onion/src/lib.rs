//! Onion addresses and descriptors, to version 3 of Tor's onion service specification.
//!
//! An [`Address`] is a public key. For each time [`Period`] it yields a [`BlindedKey`], under which
//! the service signs a [`Descriptor`]. Anyone can check that signature, so a directory can refuse
//! forgeries. Only someone who knows the address can tell whose descriptor it is, and open its
//! [`Contents`].

mod address;
mod blinding;
mod certificate;
mod contents;
mod descriptor;
mod document;
mod error;
mod layers;
mod period;

pub use address::{Address, AddressError};
pub use blinding::BlindedKey;
pub use contents::{Contents, IntroductionPoint, LinkSpecifier, PowParams};
pub use descriptor::Descriptor;
pub use error::Error;
pub use period::Period;

/// Tor's hash for onion services, over the parts end to end.
fn sha3(parts: &[&[u8]]) -> [u8; 32] {
    use sha3::Digest;
    parts.iter().fold(sha3::Sha3_256::new(), Digest::chain_update).finalize().into()
}
