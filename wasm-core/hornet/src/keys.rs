//! The keys that a source shares with one hop.

use crate::channel::Channel;
use crate::ciphers::{Key, prf, take, xor};
use crate::header::LayerKeys;
use crate::lioness::Lioness;
use crate::packet::{NONCE, NONCE_BYTES, PAYLOAD, Packet};
use crate::replay::Mark;
use crate::route::ROUTE_BYTES;

/// For one set-up packet.
pub struct SetupKeys {
    pub mark: Mark,
    pub session: SessionKey,
    pub route_mask: [u8; ROUTE_BYTES],
    pub blinding: Key,
    pub header: LayerKeys,
    pub collection: LayerKeys,
    pub body: Lioness,
    /// For the body that the last hop sends back.
    pub answer: Lioness,
}

impl SetupKeys {
    pub fn new(shared: &Key, element: &[u8]) -> Self {
        let bytes = &mut &prf::<464>(shared, &[b"Postern relay set-up v1", element])[..];
        Self {
            mark: take(bytes),
            session: SessionKey(take(bytes)),
            route_mask: take(bytes),
            blinding: take(bytes),
            header: LayerKeys::take(bytes),
            collection: LayerKeys::take(bytes),
            body: Lioness::take(bytes),
            answer: Lioness::take(bytes),
        }
    }
}

/// What a forwarding segment carries.
#[derive(Clone, Copy)]
pub struct SessionKey(pub [u8; 16]);

/// For one data packet.
pub struct PacketKeys {
    pub mark: Mark,
    /// Going out, headers differ in what they nest, so no two may share a key stream.
    pub header: LayerKeys,
    pub padding: Key,
    payload: Lioness,
}

impl SessionKey {
    fn derive<const LENGTH: usize>(&self, label: &[u8], input: &[u8]) -> [u8; LENGTH] {
        let mut key = [0; 32];
        key[..16].copy_from_slice(&self.0);
        prf(&key, &[label, input])
    }

    /// For the header of the path back, which is made once.
    pub fn header_back(&self) -> LayerKeys {
        LayerKeys::take(&mut &self.derive::<64>(b"header", &[])[..])
    }

    pub fn channel(&self, is_source: bool) -> Channel {
        Channel::new(&self.derive(b"channel", &[]), is_source)
    }

    pub fn for_packet(&self, packet: &Packet) -> PacketKeys {
        let bytes = &mut &self.derive::<240>(b"packet", &packet[NONCE])[..];
        PacketKeys {
            mark: take(bytes),
            header: LayerKeys::take(bytes),
            padding: take(bytes),
            payload: Lioness::take(bytes),
        }
    }

    /// What a hop does to payload and nonce, in either direction.
    pub fn scramble(&self, keys: &PacketKeys, packet: &mut Packet) {
        keys.payload.encrypt(&mut packet[PAYLOAD]);
        self.mask_nonce(packet);
    }

    /// The reverse, which a source does before it sends and after it receives.
    pub fn unscramble(&self, packet: &mut Packet) -> PacketKeys {
        self.mask_nonce(packet);
        let keys = self.for_packet(packet);
        keys.payload.decrypt(&mut packet[PAYLOAD]);
        keys
    }

    fn mask_nonce(&self, packet: &mut Packet) {
        let mask = self.derive::<NONCE_BYTES>(b"nonce", &packet[PAYLOAD][..32]);
        xor(&mut packet[NONCE], &mask);
    }
}
