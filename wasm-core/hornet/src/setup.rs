//! A source's side of the setup phase (HORNET §4.3.4), which takes one round trip.

use crate::ciphers::{Key, public_key, random, x25519, xor};
use crate::keys::SetupKeys;
use crate::packet::*;
use crate::route::{Expiry, Id, ROUTE_BYTES, Route};
use crate::session::{HopState, Session};
use crate::{Error, fs_payload, header};
use rand_core::CryptoRngCore;

/// A relay on a path.
#[derive(Clone, Copy)]
pub struct Hop {
    /// Its name on links.
    pub id: Id,
    /// Its set-up key for the day of the session's expiry.
    pub key: Key,
}

/// A set-up that is waiting for its reply.
pub struct Setup {
    forward: SphinxPath,
    backward: SphinxPath,
    reply_relay: Id,
    expiry: Expiry,
}

impl Setup {
    /// `forward` ends with the destination. `backward` starts after it, and its last relay sends to
    /// `source`. The packet is for the first relay of `forward`.
    pub fn new(
        forward: &[Hop],
        backward: &[Hop],
        source: Id,
        expiry: Expiry,
        rng: &mut impl CryptoRngCore,
    ) -> Result<(Self, Packet), Error> {
        let (outbound, inbound) = (SphinxPath::new(forward, rng)?, SphinxPath::new(backward, rng)?);
        let reply_relay = backward[0].id;
        let mut packet = [0; PACKET_BYTES];
        inbound.write(&mut packet, backward, Some(source), expiry, rng);

        let body = [&reply_relay, &inbound.seed[..], &packet[ELEMENT.start..SHDR.end]].concat();
        packet[SPHINX_PAYLOAD][..body.len()].copy_from_slice(&body);
        outbound.write(&mut packet, forward, None, expiry, rng);
        packet[FS_PAYLOAD].copy_from_slice(&fs_payload::init(&outbound.seed));
        Ok((Self { forward: outbound, backward: inbound, reply_relay, expiry }, packet))
    }

    /// Completes the session from the reply. An error leaves the set-up unchanged.
    pub fn finish(&self, packet: &Packet, rng: &mut impl CryptoRngCore) -> Result<Session, Error> {
        let backward = self.backward.hop_states(&packet[FS_PAYLOAD])?;
        let mut body = packet[SPHINX_PAYLOAD].to_vec();
        self.backward.keys.iter().rev().for_each(|keys| keys.body.decrypt(&mut body));
        self.forward.keys.last().ok_or(Error::PathLength)?.reply.decrypt(&mut body);
        let forward = self.forward.hop_states(&body)?;
        Ok(Session::new(forward, backward, self.reply_relay, self.expiry, rng))
    }
}

/// Each direction has an ephemeral key of its own, so that no relay can match the two.
struct SphinxPath {
    elements: Vec<Key>,
    keys: Vec<SetupKeys>,
    seed: Key,
}

impl SphinxPath {
    fn new(path: &[Hop], rng: &mut impl CryptoRngCore) -> Result<Self, Error> {
        if !(1..=MAX_HOPS).contains(&path.len()) {
            return Err(Error::PathLength);
        }
        let ephemeral = random(rng);
        let (mut elements, mut keys) = (Vec::new(), Vec::<SetupKeys>::new());
        for hop in path {
            let element = match keys.last().zip(elements.last()) {
                Some((before, element)) => x25519(&before.blinding, element)?,
                None => public_key(&ephemeral),
            };
            let blind = |point, before: &SetupKeys| x25519(&before.blinding, &point);
            let shared = keys.iter().try_fold(x25519(&ephemeral, &hop.key)?, blind)?;
            keys.push(SetupKeys::new(&shared, &element));
            elements.push(element);
        }
        Ok(Self { elements, keys, seed: random(rng) })
    }

    /// Writes the Sphinx header. With no `source` this is the forward path, and wraps the payload too.
    fn write(
        &self,
        packet: &mut Packet,
        path: &[Hop],
        source: Option<Id>,
        expiry: Expiry,
        rng: &mut impl CryptoRngCore,
    ) {
        let is_forward = source.is_none();
        let kind = if is_forward { Kind::SetupForward } else { Kind::SetupBackward };
        packet[CHDR].copy_from_slice(&chdr(kind, expiry.day()));
        let header_keys = self.keys.iter().map(|keys| &keys.header);
        header::init_with_filler(&mut packet[SHDR], ROUTE_BYTES, header_keys, &[], rng);

        for (position, keys) in self.keys.iter().enumerate().rev() {
            let next = path.get(position + 1).map(|hop| hop.id).or(source);
            let mut route = Route { next, expiry }.to_bytes();
            xor(&mut route, &keys.route_mask);
            packet[ELEMENT].copy_from_slice(&self.elements[position]);
            let [prefix, shdr, body] = parts(packet, SHDR, SPHINX_PAYLOAD);
            if is_forward {
                keys.body.decrypt(body);
            }
            keys.header.wrap(shdr, &route, [prefix, if is_forward { body } else { &[] }]);
        }
    }

    fn hop_states(&self, filled: &[u8]) -> Result<Vec<HopState>, Error> {
        let path: Vec<_> = self.keys.iter().map(|keys| &keys.fs_payload).collect();
        let segments = fs_payload::retrieve(filled, &self.seed, &path)?;
        let hop = |(keys, segment): (&SetupKeys, _)| HopState { key: keys.session, segment };
        Ok(self.keys.iter().zip(segments).map(hop).collect())
    }
}
