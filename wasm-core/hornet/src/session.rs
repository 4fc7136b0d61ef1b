//! A source's side of the data transmission phase (HORNET §4.4).

use crate::channel::Channel;
use crate::ciphers::take;
use crate::header;
use crate::keys::SessionKey;
use crate::packet::*;
use crate::route::{Expiry, Id};
use crate::secret::{SEGMENT_BYTES, Segment};
use rand_core::CryptoRngCore;

/// What the source holds for one hop.
pub struct HopState {
    pub key: SessionKey,
    pub segment: Segment,
}

/// All the state of a session. The relays have none.
pub struct Session {
    forward: Vec<HopState>,
    backward: Vec<HopState>,
    address: Address,
    expiry: Expiry,
}

impl Session {
    pub(crate) fn new(
        forward: Vec<HopState>,
        backward: Vec<HopState>,
        reply_relay: Id,
        expiry: Expiry,
        rng: &mut impl CryptoRngCore,
    ) -> Self {
        let mut header = [0; SEGMENTS_BYTES];
        let keys: Vec<_> = backward.iter().map(|hop| hop.key.backward_header_keys()).collect();
        header::init_with_filler(&mut header, SEGMENT_BYTES, keys.iter(), &[], rng);
        for (hop, keys) in backward.iter().zip(&keys).rev() {
            keys.wrap(&mut header, &hop.segment, [&chdr(Kind::DataBackward, expiry.day()), &[]]);
        }
        let address = [&reply_relay, &expiry.day().to_be_bytes()[..], &header].concat();
        Self { forward, backward, address: Address(take(&mut &address[..])), expiry }
    }

    /// The reply address of this session.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// The channel to the last relay of the forward path.
    pub fn channel(&self) -> Channel {
        self.forward[self.forward.len() - 1].key.channel(true)
    }

    /// Builds a packet for the last relay. With `nested`, that relay sends it on to that address.
    pub fn send(
        &self,
        payload: &Payload,
        nested: Option<&Address>,
        rng: &mut impl CryptoRngCore,
    ) -> Packet {
        let mut packet = [0; PACKET_BYTES];
        packet[CHDR].copy_from_slice(&chdr(Kind::DataForward, self.expiry.day()));
        rng.fill_bytes(&mut packet[NONCE]);
        packet[PAYLOAD].copy_from_slice(payload);

        // From the last hop to the first: its keys, and the nonce and payload that it will see.
        let mut views = Vec::new();
        for hop in self.forward.iter().rev() {
            views.push((hop, hop.key.remove_layer(&mut packet).header, packet));
        }
        let content = nested.map_or([0; ADDRESS_BYTES], |address| address.0);
        let header = &mut packet[AHDR_FORWARD];
        let path = views.iter().rev().map(|(_, keys, _)| keys);
        header::init_with_filler(header, SEGMENT_BYTES, path, &content, rng);
        for (hop, keys, view) in &views {
            keys.wrap(header, &hop.segment, [&view[..NONCE.end], &view[PAYLOAD]]);
        }
        packet
    }

    /// The payload of a packet that came back. Only a [`Channel`] can tell whether it is genuine.
    pub fn receive(&self, mut packet: Packet) -> Payload {
        for hop in self.backward.iter().rev() {
            hop.key.remove_layer(&mut packet);
        }
        take(&mut &packet[PAYLOAD])
    }
}
