//! The keys that a source shares with one hop.

use crate::channel::Channel;
use crate::ciphers::{Key, prf, take, xor};
use crate::header::LayerKeys;
use crate::lioness::Lioness;
use crate::packet::{NONCE, NONCE_BYTES, PAYLOAD, Packet};
use crate::replay::ReplayTag;
use crate::route::ROUTE_BYTES;

/// The keys for one set-up packet, derived from the Sphinx shared secret.
pub struct SetupKeys {
    pub tag: ReplayTag,
    pub session: SessionKey,
    pub route_mask: [u8; ROUTE_BYTES],
    pub blinding: Key,
    pub header: LayerKeys,
    pub fs_payload: LayerKeys,
    pub body: Lioness,
    /// Encrypts the Sphinx payload that the destination sends back.
    pub reply: Lioness,
}

impl SetupKeys {
    pub fn new(shared: &Key, element: &[u8]) -> Self {
        let bytes = &mut &prf::<464>(shared, &[b"Postern relay set-up v1", element])[..];
        Self {
            tag: take(bytes),
            session: SessionKey(take(bytes)),
            route_mask: take(bytes),
            blinding: take(bytes),
            header: LayerKeys::take(bytes),
            fs_payload: LayerKeys::take(bytes),
            body: Lioness::take(bytes),
            reply: Lioness::take(bytes),
        }
    }
}

/// The key that a hop shares with the source, `s` in HORNET §4.3.2.
#[derive(Clone, Copy)]
pub struct SessionKey(pub [u8; 16]);

/// The keys for one data packet, derived from the session key and the nonce.
pub struct PacketKeys {
    pub tag: ReplayTag,
    /// Forward headers can nest different addresses, so each needs its own key stream.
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

    /// The keys for the backward AHDR, which is built once for the session.
    pub fn backward_header_keys(&self) -> LayerKeys {
        LayerKeys::take(&mut &self.derive::<64>(b"header", &[])[..])
    }

    pub fn channel(&self, is_source: bool) -> Channel {
        Channel::new(&self.derive(b"channel", &[]), is_source)
    }

    pub fn for_packet(&self, packet: &Packet) -> PacketKeys {
        let bytes = &mut &self.derive::<240>(b"packet", &packet[NONCE])[..];
        PacketKeys {
            tag: take(bytes),
            header: LayerKeys::take(bytes),
            padding: take(bytes),
            payload: Lioness::take(bytes),
        }
    }

    /// `ADD_LAYER` (HORNET §4.4.4). Unlike in the paper, hops apply it in both directions.
    pub fn add_layer(&self, keys: &PacketKeys, packet: &mut Packet) {
        keys.payload.encrypt(&mut packet[PAYLOAD]);
        self.mask_nonce(packet);
    }

    /// `REMOVE_LAYER`, which the source applies before it sends and after it receives.
    pub fn remove_layer(&self, packet: &mut Packet) -> PacketKeys {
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
