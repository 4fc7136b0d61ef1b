//! A relay's processing of packets.

use crate::seeded;
use crate::source::Channel;
use postern_hornet::{self as hornet, Address, DaySecret, Error, Expiry, Id, Outcome};
use wasm_bindgen::prelude::*;

/// What to do with a packet. A drop is not an exception, since those are slow in a flood.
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

    /// The channel that decrypts the last packet. Only the first call returns it.
    pub fn channel(&mut self) -> Option<Channel> {
        self.channel.take().map(Channel)
    }

    /// Whether a 16-byte replay tag is new. It is kept until `expires`, which must be current.
    pub fn admit(&mut self, mark: &[u8], expires: u32, now: u32) -> Result<bool, JsError> {
        Ok(self.node.admit(mark.try_into()?, Expiry::at(expires), now).is_ok())
    }

    /// The replay log's entry for the tag that was admitted last.
    pub fn receipt(&self) -> Vec<u8> {
        self.node.last_entry().into()
    }

    /// Serializes the salt and the replay filter.
    pub fn save(&self) -> Vec<u8> {
        self.node.save()
    }

    /// Loads the output of `save`, then replays the concatenated log entries written since.
    pub fn restore(&mut self, saved: &[u8], receipts: &[u8], now: u32) -> Result<(), JsError> {
        let (receipts, []) = receipts.as_chunks() else { return Err(Error::Malformed.into()) };
        Ok(self.node.restore(saved, receipts, now)?)
    }

    /// Invalidates every session that was set up before this call.
    #[wasm_bindgen(js_name = endSessions)]
    pub fn end_sessions(&mut self, entropy: &[u8]) -> Result<(), JsError> {
        self.node.end_sessions(entropy.try_into()?);
        Ok(())
    }

    /// Refuses every expiry that was valid up to `now`.
    #[wasm_bindgen(js_name = refuseLiveExpiries)]
    pub fn refuse_live_expiries(&mut self, now: u32) {
        self.node.refuse_live_expiries(now);
    }

    /// The latest expiry that is refused as a possible replay.
    #[wasm_bindgen(js_name = refusedExpiry)]
    pub fn refused_expiry(&self) -> u32 {
        self.node.refused_expiry().seconds()
    }
}

/// A replay filter alone, for an end of a session.
#[wasm_bindgen]
#[derive(Default)]
pub struct ReplayFilter(hornet::ReplayFilter);

#[wasm_bindgen]
impl ReplayFilter {
    /// It takes 16 MiB.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether a 16-byte replay tag is new, in a current session that ends at `expires`.
    pub fn admit(&mut self, mark: &[u8], expires: u32) -> Result<bool, JsError> {
        Ok(self.0.admit(mark.try_into()?, Expiry::at(expires)).is_ok())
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
