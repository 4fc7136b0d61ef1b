//! A source's side of the one round trip that makes a session.

use crate::ciphers::{Key, public_key, random, x25519, xor};
use crate::keys::SetupKeys;
use crate::packet::*;
use crate::route::{Expiry, Id, ROUTE_BYTES, Route};
use crate::session::{Leg, Session};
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

/// A set-up that is on its way.
pub struct Setup {
    out: Direction,
    back: Direction,
    first_back: Id,
    expiry: Expiry,
}

impl Setup {
    /// `out` ends with the destination. `back` starts after it, and its last relay sends to `source`.
    /// The packet is for the first relay of `out`.
    pub fn new(
        out: &[Hop],
        back: &[Hop],
        source: Id,
        expiry: Expiry,
        rng: &mut impl CryptoRngCore,
    ) -> Result<(Self, Packet), Error> {
        let (going, returning) = (Direction::new(out, rng)?, Direction::new(back, rng)?);
        let first_back = back[0].id;
        let mut packet = [0; PACKET_BYTES];
        returning.write(&mut packet, back, Some(source), expiry, rng);

        let body = [&first_back, &returning.seed[..], &packet[ELEMENT.start..ROUTES.end]].concat();
        packet[BODY][..body.len()].copy_from_slice(&body);
        going.write(&mut packet, out, None, expiry, rng);
        packet[COLLECTION].copy_from_slice(&fs_payload::start(&going.seed));
        Ok((Self { out: going, back: returning, first_back, expiry }, packet))
    }

    /// Takes the packet that came back. An error leaves the set-up as it was.
    pub fn finish(&self, packet: &Packet, rng: &mut impl CryptoRngCore) -> Result<Session, Error> {
        let back = self.back.legs(&packet[COLLECTION])?;
        let mut body = packet[BODY].to_vec();
        self.back.keys.iter().rev().for_each(|keys| keys.body.decrypt(&mut body));
        self.out.keys.last().ok_or(Error::PathLength)?.answer.decrypt(&mut body);
        let out = self.out.legs(&body)?;
        Ok(Session::new(out, back, self.first_back, self.expiry, rng))
    }
}

/// Each direction has an ephemeral key of its own, so that no relay can match the two.
struct Direction {
    elements: Vec<Key>,
    keys: Vec<SetupKeys>,
    seed: Key,
}

impl Direction {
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

    /// Writes the Sphinx header. With no `source` the path goes out, and the body gets its layers too.
    fn write(
        &self,
        packet: &mut Packet,
        path: &[Hop],
        source: Option<Id>,
        expiry: Expiry,
        rng: &mut impl CryptoRngCore,
    ) {
        let is_out = source.is_none();
        let kind = if is_out { Kind::SetupOut } else { Kind::SetupBack };
        packet[COMMON].copy_from_slice(&common(kind, expiry.day()));
        let header_keys = self.keys.iter().map(|keys| &keys.header);
        header::innermost(&mut packet[ROUTES], ROUTE_BYTES, header_keys, &[], rng);

        for (place, keys) in self.keys.iter().enumerate().rev() {
            let next = path.get(place + 1).map(|hop| hop.id).or(source);
            let mut route = Route { next, expiry }.to_bytes();
            xor(&mut route, &keys.route_mask);
            packet[ELEMENT].copy_from_slice(&self.elements[place]);
            let [front, routes, body] = parts(packet, ROUTES, BODY);
            if is_out {
                keys.body.decrypt(body);
            }
            keys.header.wrap(routes, &route, [front, if is_out { body } else { &[] }]);
        }
    }

    fn legs(&self, filled: &[u8]) -> Result<Vec<Leg>, Error> {
        let path: Vec<_> = self.keys.iter().map(|keys| &keys.collection).collect();
        let segments = fs_payload::retrieve(filled, &self.seed, &path)?;
        let leg = |(keys, segment): (&SetupKeys, _)| Leg { key: keys.session, segment };
        Ok(self.keys.iter().zip(segments).map(leg).collect())
    }
}
