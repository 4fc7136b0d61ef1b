//! The packet formats (HORNET §3.3), with the paper's names: CHDR is the common header, SHDR the
//! Sphinx header and AHDR the anonymous header. All four types have one size.

use crate::Error;
use crate::ciphers::{MAC_BYTES, take};
use crate::route::{ID_BYTES, Id, ROUTE_BYTES};
use crate::secret::SEGMENT_BYTES;
use rand_core::CryptoRngCore;
use std::ops::Range;

/// The most relays on a path, in each direction.
pub const MAX_HOPS: usize = 7;
/// The length of a data packet's payload.
pub const PAYLOAD_BYTES: usize = 1024;
/// The length of an [`Address`].
pub const ADDRESS_BYTES: usize = ID_BYTES + 2 + SEGMENTS_BYTES;
/// The length of every packet.
pub const PACKET_BYTES: usize = PAYLOAD.end;

/// A set-up or data packet.
pub type Packet = [u8; PACKET_BYTES];
/// The end-to-end part of a data packet.
pub type Payload = [u8; PAYLOAD_BYTES];

/// A MAC and a forwarding segment for each hop.
pub const SEGMENTS_BYTES: usize = MAX_HOPS * (MAC_BYTES + SEGMENT_BYTES);
pub const NONCE_BYTES: usize = 16;

const fn after(previous: Range<usize>, length: usize) -> Range<usize> {
    previous.end..previous.end + length
}

pub const CHDR: Range<usize> = 0..4;

// A set-up packet.
pub const ELEMENT: Range<usize> = after(CHDR, 32);
pub const SHDR: Range<usize> = after(ELEMENT, MAX_HOPS * (MAC_BYTES + ROUTE_BYTES));
pub const FS_PAYLOAD: Range<usize> = after(SHDR, SEGMENTS_BYTES);
pub const SPHINX_PAYLOAD: Range<usize> = FS_PAYLOAD.end..PACKET_BYTES;

// A data packet. A forward AHDR has room for a nested one.
pub const NONCE: Range<usize> = after(CHDR, NONCE_BYTES);
pub const AHDR_FORWARD: Range<usize> = after(NONCE, SEGMENTS_BYTES + ADDRESS_BYTES);
pub const AHDR_BACKWARD: Range<usize> = after(NONCE, SEGMENTS_BYTES);
pub const PADDING: Range<usize> = after(AHDR_BACKWARD, ADDRESS_BYTES);
pub const PAYLOAD: Range<usize> = after(AHDR_FORWARD, PAYLOAD_BYTES);

/// Borrows three parts at once: everything before `header`, `header`, and `later`.
pub fn parts(packet: &mut Packet, header: Range<usize>, later: Range<usize>) -> [&mut [u8]; 3] {
    packet.get_disjoint_mut([0..header.start, header, later]).expect("the parts do not overlap")
}

/// A packet's first byte. A forward sender knows every hop's key, and a backward one knows none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Kind {
    SetupForward = 1,
    SetupBackward = 2,
    DataForward = 3,
    DataBackward = 4,
}

/// The common header. `day` says which of a relay's secrets is meant.
pub fn chdr(kind: Kind, day: u16) -> [u8; 4] {
    let [high, low] = day.to_be_bytes();
    [kind as u8, MAX_HOPS as u8, high, low]
}

pub fn parse_chdr(packet: &Packet) -> Result<(Kind, u16), Error> {
    let [kind, max_hops, high, low] = take(&mut &packet[CHDR]);
    [Kind::SetupForward, Kind::SetupBackward, Kind::DataForward, Kind::DataBackward]
        .into_iter()
        .find(|&known| known as u8 == kind && usize::from(max_hops) == MAX_HOPS)
        .map(|kind| (kind, u16::from_be_bytes([high, low])))
        .ok_or(Error::Malformed)
}

/// A reply address: the first relay of the backward path, a day and the backward AHDR. Its holder
/// can send to the source, and learns nothing else about the path.
#[derive(Clone, Copy)]
pub struct Address(pub [u8; ADDRESS_BYTES]);

impl Address {
    /// Readdresses `packet`, keeping its nonce, padding and payload. Returns the first relay.
    pub(crate) fn readdress(&self, packet: &mut Packet) -> Id {
        let mut rest = &self.0[..];
        let (first, day) = (take(&mut rest), u16::from_be_bytes(take(&mut rest)));
        packet[CHDR].copy_from_slice(&chdr(Kind::DataBackward, day));
        packet[AHDR_BACKWARD].copy_from_slice(rest);
        first
    }

    /// Builds a packet to this address, and returns it with its first relay.
    pub fn packet(&self, payload: &Payload, rng: &mut impl CryptoRngCore) -> (Id, Packet) {
        let mut packet = [0; PACKET_BYTES];
        rng.fill_bytes(&mut packet[NONCE]);
        rng.fill_bytes(&mut packet[PADDING]);
        packet[PAYLOAD].copy_from_slice(payload);
        (self.readdress(&mut packet), packet)
    }
}
