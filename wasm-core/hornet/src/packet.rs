//! Where everything is in a packet. All four kinds have one size.

use crate::Error;
use crate::ciphers::{MAC_BYTES, take};
use crate::route::{ID_BYTES, Id, ROUTE_BYTES};
use crate::secret::SEGMENT_BYTES;
use rand_core::CryptoRngCore;
use std::ops::Range;

/// The most relays on a path, in each direction.
pub const MAX_HOPS: usize = 7;
/// What a data packet carries.
pub const PAYLOAD_BYTES: usize = 1024;
/// The length of an [`Address`].
pub const ADDRESS_BYTES: usize = ID_BYTES + 2 + SEGMENTS_BYTES;
/// The length of every packet.
pub const PACKET_BYTES: usize = PAYLOAD.end;

/// What crosses a link.
pub type Packet = [u8; PACKET_BYTES];
/// What crosses a path.
pub type Payload = [u8; PAYLOAD_BYTES];

/// A MAC and a forwarding segment for each hop.
pub const SEGMENTS_BYTES: usize = MAX_HOPS * (MAC_BYTES + SEGMENT_BYTES);
pub const NONCE_BYTES: usize = 16;

const fn after(previous: Range<usize>, length: usize) -> Range<usize> {
    previous.end..previous.end + length
}

pub const COMMON: Range<usize> = 0..4;

// A set-up packet.
pub const ELEMENT: Range<usize> = after(COMMON, 32);
pub const ROUTES: Range<usize> = after(ELEMENT, MAX_HOPS * (MAC_BYTES + ROUTE_BYTES));
pub const COLLECTION: Range<usize> = after(ROUTES, SEGMENTS_BYTES);
pub const BODY: Range<usize> = COLLECTION.end..PACKET_BYTES;

// A data packet. Going out, its header has room for a nested one.
pub const NONCE: Range<usize> = after(COMMON, NONCE_BYTES);
pub const HEADER_OUT: Range<usize> = after(NONCE, SEGMENTS_BYTES + ADDRESS_BYTES);
pub const HEADER_BACK: Range<usize> = after(NONCE, SEGMENTS_BYTES);
pub const PADDING_BACK: Range<usize> = after(HEADER_BACK, ADDRESS_BYTES);
pub const PAYLOAD: Range<usize> = after(HEADER_OUT, PAYLOAD_BYTES);

/// What comes before a header, the header, and a later part.
pub fn parts(packet: &mut Packet, header: Range<usize>, later: Range<usize>) -> [&mut [u8]; 3] {
    packet.get_disjoint_mut([0..header.start, header, later]).expect("the parts do not overlap")
}

/// A packet's first byte. Going out, the sender knows every hop's key. Coming back, it knows none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Kind {
    SetupOut = 1,
    SetupBack = 2,
    DataOut = 3,
    DataBack = 4,
}

/// The common header. `day` says which of a relay's secrets is meant.
pub fn common(kind: Kind, day: u16) -> [u8; 4] {
    let [high, low] = day.to_be_bytes();
    [kind as u8, MAX_HOPS as u8, high, low]
}

pub fn read_common(packet: &Packet) -> Result<(Kind, u16), Error> {
    let [kind, max_hops, high, low] = take(&mut &packet[COMMON]);
    [Kind::SetupOut, Kind::SetupBack, Kind::DataOut, Kind::DataBack]
        .into_iter()
        .find(|&known| known as u8 == kind && usize::from(max_hops) == MAX_HOPS)
        .map(|kind| (kind, u16::from_be_bytes([high, low])))
        .ok_or(Error::Malformed)
}

/// The way back to a session's source: its first relay, a day and an anonymous header.
/// Whoever holds it can send there, and learns no more of the path.
#[derive(Clone, Copy)]
pub struct Address(pub [u8; ADDRESS_BYTES]);

impl Address {
    /// Makes `packet` one to this address, keeping its nonce, padding and payload. Gives its first relay.
    pub(crate) fn write_on(&self, packet: &mut Packet) -> Id {
        let mut rest = &self.0[..];
        let (first, day) = (take(&mut rest), u16::from_be_bytes(take(&mut rest)));
        packet[COMMON].copy_from_slice(&common(Kind::DataBack, day));
        packet[HEADER_BACK].copy_from_slice(rest);
        first
    }

    /// A packet, and the relay to give it to.
    pub fn packet(&self, payload: &Payload, rng: &mut impl CryptoRngCore) -> (Id, Packet) {
        let mut packet = [0; PACKET_BYTES];
        rng.fill_bytes(&mut packet[NONCE]);
        rng.fill_bytes(&mut packet[PADDING_BACK]);
        packet[PAYLOAD].copy_from_slice(payload);
        (self.write_on(&mut packet), packet)
    }
}
