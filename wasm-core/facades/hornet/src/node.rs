//! A relay's work.

use crate::seeded;
use crate::source::Channel;
use postern_hornet::{self as hornet, Address, DaySecret, Error, Id, Outcome};
use wasm_bindgen::prelude::*;

/// What became of a packet. A drop is no exception, since those are slow in a flood.
#[wasm_bindgen]
pub enum Verdict {
    /// Send it to `next`.
    Forward,
    /// Send it to `next`, if this relay is a rendezvous.
    Rendezvous,
    /// Open its payload with `channel`.
    Deliver,
    /// Dropped.
    Altered,
    /// Dropped.
    Expired,
    /// Dropped.
    Replayed,
}

/// A relay's secrets and its replay filter.
#[wasm_bindgen]
pub struct Node {
    node: hornet::Node,
    next: Id,
    channel: Option<hornet::Channel>,
}

#[wasm_bindgen]
impl Node {
    /// `seed` is the secret for `day`.
    #[wasm_bindgen(constructor)]
    pub fn new(day: u16, seed: &[u8]) -> Result<Self, JsError> {
        let node = hornet::Node::new(DaySecret::new(day, seed.try_into()?));
        Ok(Self { node, next: Id::default(), channel: None })
    }

    /// Forgets the secrets of past days.
    pub fn advance(&mut self, now: u32) {
        self.node.advance(now);
    }

    /// Changes `packet` in place.
    pub fn process(&mut self, packet: &mut [u8], now: u32) -> Verdict {
        let Ok(packet) = packet.try_into() else { return Verdict::Altered };
        let verdict;
        (verdict, self.next, self.channel) = match self.node.process(packet, now) {
            Ok(Outcome::Forward(next)) => (Verdict::Forward, next, None),
            Ok(Outcome::Rendezvous(next)) => (Verdict::Rendezvous, next, None),
            Ok(Outcome::Deliver(channel)) => (Verdict::Deliver, Id::default(), Some(channel)),
            Err(Error::Expired) => return Verdict::Expired,
            Err(Error::Replayed) => return Verdict::Replayed,
            Err(_) => return Verdict::Altered,
        };
        verdict
    }

    /// Where the last packet goes.
    pub fn next(&self) -> Vec<u8> {
        self.next.into()
    }

    /// What opens the last packet. It is given once.
    pub fn channel(&mut self) -> Option<Channel> {
        self.channel.take().map(Channel)
    }
}

/// The secret of the following day.
#[wasm_bindgen(js_name = nextSeed)]
pub fn next_seed(seed: &[u8]) -> Result<Vec<u8>, JsError> {
    Ok(DaySecret::new(0, seed.try_into()?).next().seed().into())
}

/// The public key that goes with a day's secret.
#[wasm_bindgen(js_name = setupKey)]
pub fn setup_key(seed: &[u8]) -> Result<Vec<u8>, JsError> {
    Ok(DaySecret::new(0, seed.try_into()?).setup_key().into())
}

/// A packet to an address. It is for the relay that the address starts with.
#[wasm_bindgen(js_name = packetTo)]
pub fn packet_to(address: &[u8], payload: &[u8], entropy: &[u8]) -> Result<Vec<u8>, JsError> {
    Ok(Address(address.try_into()?).packet(payload.try_into()?, &mut seeded(entropy)?).1.into())
}
