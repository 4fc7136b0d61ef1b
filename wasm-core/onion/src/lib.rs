//! Onion addresses and descriptors, to version 3 of Tor's onion service specification.
//!
//! An [`Address`] is a public key. For each time [`Period`] it yields a [`BlindedKey`], under which
//! the service signs a [`Descriptor`]. Anyone can check that signature, so a directory can refuse
//! forgeries. Only someone who knows the address can tell whose descriptor it is, and open its
//! [`Contents`].
//!
//! [`Commitments`] are Postern's addition: a site's token keys, signed and hidden in the same way.

mod address;
mod blinding;
mod certificate;
mod commitments;
mod contents;
mod descriptor;
mod document;
mod encryption;
mod error;
mod identity;
mod period;
mod primitives;

pub use address::{Address, AddressError};
pub use blinding::BlindedKey;
pub use commitments::{Commitments, CommitmentsError, Entry, Signer};
pub use contents::{Contents, IntroductionPoint, LinkSpecifier, PowParams};
pub use descriptor::Descriptor;
pub use error::Error;
pub use identity::Identity;
pub use period::Period;
