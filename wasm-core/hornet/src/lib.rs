//! Onion routing whose relays keep no state for a session, modelled on HORNET (Chen et al., 2015).
//!
//! A [`Setup`] goes out along one path and back along another. Each [`Node`] on the way seals its
//! share of the session into a segment, which the source then puts in every packet of its
//! [`Session`]. `docs/relay-protocol.md` gives each byte.

mod channel;
mod ciphers;
mod fs_payload;
mod header;
mod keys;
mod link;
mod lioness;
mod node;
mod packet;
mod replay;
mod route;
mod secret;
mod session;
mod setup;

pub use channel::{Callee, Channel, MESSAGE_BYTES};
pub use link::{Dialling, Identity, Link};
pub use node::{Node, Outcome, RECEIPT_BYTES, Receipt};
pub use packet::{ADDRESS_BYTES, Address, Kind, MAX_HOPS, PACKET_BYTES, PAYLOAD_BYTES};
pub use packet::{Packet, Payload};
pub use replay::{Mark, ReplayFilter};
pub use route::{Expiry, Id};
pub use secret::DaySecret;
pub use session::Session;
pub use setup::{Hop, Setup};

/// Why a packet is dropped, or a call refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// An unknown type or route, or the wrong length.
    #[error("the packet is malformed")]
    Malformed,
    /// It is damaged, or meant for someone else.
    #[error("the packet does not authenticate")]
    Altered,
    /// Or it would last too long.
    #[error("the session has expired")]
    Expired,
    /// Or the replay filter is so full that it seems to be.
    #[error("the packet is a replay")]
    Replayed,
    /// A point of small order, which would make the shared secret public.
    #[error("a public key is invalid")]
    WeakKey,
    /// It has no relay, or more than [`MAX_HOPS`].
    #[error("a path has the wrong length")]
    PathLength,
}
