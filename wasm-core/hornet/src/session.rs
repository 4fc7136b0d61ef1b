//! A source's side of the data phase.

use crate::channel::Channel;
use crate::ciphers::take;
use crate::header;
use crate::keys::SessionKey;
use crate::packet::*;
use crate::route::{Expiry, Id};
use crate::secret::{SEGMENT_BYTES, Segment};
use rand_core::CryptoRngCore;

/// What the source holds for one hop.
pub struct Leg {
    pub key: SessionKey,
    pub segment: Segment,
}

/// All the state of a session. The relays have none.
pub struct Session {
    out: Vec<Leg>,
    back: Vec<Leg>,
    address: Address,
    expiry: Expiry,
}

impl Session {
    pub(crate) fn new(
        out: Vec<Leg>,
        back: Vec<Leg>,
        first_back: Id,
        expiry: Expiry,
        rng: &mut impl CryptoRngCore,
    ) -> Self {
        let mut header = [0; SEGMENTS_BYTES];
        let keys: Vec<_> = back.iter().map(|leg| leg.key.header_back()).collect();
        header::innermost(&mut header, SEGMENT_BYTES, keys.iter(), &[], rng);
        for (leg, keys) in back.iter().zip(&keys).rev() {
            keys.wrap(&mut header, &leg.segment, [&common(Kind::DataBack, expiry.day()), &[]]);
        }
        let address = [&first_back, &expiry.day().to_be_bytes()[..], &header].concat();
        Self { out, back, address: Address(take(&mut &address[..])), expiry }
    }

    /// Where answers go.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// For payloads to and from the last relay of the path out.
    pub fn channel(&self) -> Channel {
        self.out[self.out.len() - 1].key.channel(true)
    }

    /// A packet for the last relay, or with `nested`, for that relay to send on as a rendezvous.
    pub fn send(
        &self,
        payload: &Payload,
        nested: Option<&Address>,
        rng: &mut impl CryptoRngCore,
    ) -> Packet {
        let mut packet = [0; PACKET_BYTES];
        packet[COMMON].copy_from_slice(&common(Kind::DataOut, self.expiry.day()));
        rng.fill_bytes(&mut packet[NONCE]);
        packet[PAYLOAD].copy_from_slice(payload);

        // From the last hop to the first: its keys, and the nonce and payload that it will see.
        let mut views = Vec::new();
        for leg in self.out.iter().rev() {
            views.push((leg, leg.key.unscramble(&mut packet).header, packet));
        }
        let content = nested.map_or([0; ADDRESS_BYTES], |address| address.0);
        let header = &mut packet[HEADER_OUT];
        let path = views.iter().rev().map(|(_, keys, _)| keys);
        header::innermost(header, SEGMENT_BYTES, path, &content, rng);
        for (leg, keys, view) in &views {
            keys.wrap(header, &leg.segment, [&view[..NONCE.end], &view[PAYLOAD]]);
        }
        packet
    }

    /// The payload of a packet that came back. Only a [`Channel`] can tell whether it is genuine.
    pub fn receive(&self, mut packet: Packet) -> Payload {
        for leg in self.back.iter().rev() {
            leg.key.unscramble(&mut packet);
        }
        take(&mut &packet[PAYLOAD])
    }
}
