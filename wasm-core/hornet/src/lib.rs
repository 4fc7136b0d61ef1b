//! Onion routing whose relays keep no state for a session, modelled on HORNET (Chen et al., 2015).
//!
//! A [`Setup`] travels a forward and a backward path. Each [`Node`] on them encrypts its session
//! state into a forwarding segment (FS), which the source puts in every packet of the [`Session`].
//! `docs/research/reference/relay-protocol.md` gives each byte, and the departures from the paper.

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
pub use link::{Handshake, Identity, Link};
pub use node::{LOG_ENTRY_BYTES, LogEntry, Node, Outcome};
pub use packet::{ADDRESS_BYTES, Address, Kind, MAX_HOPS, PACKET_BYTES, PAYLOAD_BYTES};
pub use packet::{Packet, Payload};
pub use replay::{ReplayFilter, ReplayTag};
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
    /// A MAC failed: the packet is damaged, or meant for someone else.
    #[error("the packet does not authenticate")]
    Altered,
    /// The expiry is in the past, or too far in the future.
    #[error("the session has expired")]
    Expired,
    /// The replay tag was seen before, or is a false positive of the Bloom filter.
    #[error("the packet is a replay")]
    Replayed,
    /// A point of small order, which would make the shared secret public.
    #[error("a public key is invalid")]
    WeakKey,
    /// The path has no relay, or more than [`MAX_HOPS`].
    #[error("a path has the wrong length")]
    PathLength,
}
