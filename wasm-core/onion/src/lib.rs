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
mod identity;
mod period;
mod primitives;

pub use address::{Address, AddressError};
pub use blinding::BlindedKey;
pub use commitments::{Commitments, CommitmentsError, Entry, Signer};
pub use contents::{Contents, IntroductionPoint, LinkSpecifier, PowParams};
pub use descriptor::Descriptor;
pub use identity::Identity;
pub use period::Period;
pub use primitives::take;

/// Why a descriptor is refused. No message quotes the descriptor, which a stranger wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// It is longer than Tor allows.
    #[error("the descriptor is longer than 50,000 bytes")]
    TooLong,
    /// The named part is missing, repeated or unreadable.
    #[error("the descriptor's {0} is missing or malformed")]
    Malformed(&'static str),
    /// It can be read, but its packed form would not give the same text back.
    #[error("the descriptor is not laid out as tor writes it")]
    Layout,
    /// The named signature does not hold.
    #[error("the signature on the descriptor's {0} does not hold")]
    Signature(&'static str),
    /// A certificate in it has expired.
    #[error("the descriptor has expired")]
    Expired,
    /// It is signed under another blinded key than the one asked for.
    #[error("the descriptor is for another address or time period")]
    OtherService,
    /// The service signed something that the address does not decrypt.
    #[error("the descriptor does not decrypt")]
    Undecryptable,
    /// The inner layer is for authorized clients, and no key was given.
    #[error("the service requires client authorization")]
    NeedsClientKey,
    /// The inner layer is for authorized clients, and the given key is not among them.
    #[error("the service does not accept this client key")]
    WrongClientKey,
}
