//! Relays in one process, numbered from 1.

#![allow(dead_code, reason = "each test file uses a part")]

use postern_hornet::*;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::SeedableRng;
use std::collections::HashMap;

/// Eight in the morning, UTC.
pub const NOW: u32 = 1_800_000_000;
pub const TODAY: u16 = (NOW / 86_400) as u16;
pub const SOURCE: Id = [0xc1; 12];
pub const NONCE: std::ops::Range<usize> = 4..20;
pub const PAYLOAD_START: usize = PACKET_BYTES - PAYLOAD_BYTES;

pub struct Network {
    nodes: HashMap<u8, Node>,
    pub now: u32,
    pub rng: ChaCha8Rng,
}

/// What was on each link, and last of all what the last relay made of it.
pub struct Journey {
    pub relays: Vec<u8>,
    pub packets: Vec<Packet>,
    pub outcomes: Vec<Outcome>,
}

impl Journey {
    pub fn last(&self) -> Packet {
        *self.packets.last().unwrap()
    }

    pub fn payload(&self) -> Payload {
        self.last()[PAYLOAD_START..].try_into().unwrap()
    }

    pub fn channel(&self) -> &Channel {
        let Some(Outcome::Deliver(channel)) = self.outcomes.last() else { panic!("not delivered") };
        channel
    }
}

pub fn secret_of(relay: u8) -> DaySecret {
    DaySecret::new(TODAY, [relay; 32])
}

impl Network {
    pub fn new() -> Self {
        Self { nodes: HashMap::new(), now: NOW, rng: ChaCha8Rng::seed_from_u64(9) }
    }

    pub fn restart(&mut self) {
        self.nodes.clear();
    }

    pub fn node(&mut self, relay: u8) -> &mut Node {
        self.nodes.entry(relay).or_insert_with(|| Node::new(secret_of(relay)))
    }

    pub fn process(&mut self, relay: u8, packet: &mut Packet) -> Result<Outcome, Error> {
        let now = self.now;
        self.node(relay).process(packet, now)
    }

    /// Until it is delivered, or sent to the source.
    pub fn carry(&mut self, mut relay: u8, mut packet: Packet) -> Result<Journey, Error> {
        let mut journey = Journey { relays: vec![], packets: vec![packet], outcomes: vec![] };
        loop {
            let outcome = self.process(relay, &mut packet)?;
            let next = match outcome {
                Outcome::Forward(next) | Outcome::Rendezvous(next) if next != SOURCE => Some(next),
                _ => None,
            };
            journey.relays.push(relay);
            journey.packets.push(packet);
            journey.outcomes.push(outcome);
            let Some(next) = next else { return Ok(journey) };
            relay = next[0];
        }
    }

    pub fn begin(&mut self, out: &[u8], back: &[u8]) -> Result<(Setup, Packet), Error> {
        let expiry = Expiry::starting(self.now);
        let hop = |&relay: &u8| {
            let secret = (TODAY..expiry.day()).fold(secret_of(relay), |secret, _| secret.next());
            Hop { id: [relay; 12], key: secret.setup_key() }
        };
        let [out, back] = [out, back].map(|path| path.iter().map(hop).collect::<Vec<_>>());
        Setup::new(&out, &back, SOURCE, expiry, &mut self.rng)
    }

    pub fn open(&mut self, out: &[u8], back: &[u8]) -> (Session, Journey) {
        let (setup, packet) = self.begin(out, back).unwrap();
        let journey = self.carry(out[0], packet).unwrap();
        (setup.finish(&journey.last(), &mut self.rng).unwrap(), journey)
    }

    pub fn request(&mut self, session: &Session, message: &[u8]) -> Packet {
        let payload = session.channel().seal(message, &mut self.rng).unwrap();
        session.send(&payload, None, &mut self.rng)
    }

    pub fn reply(&mut self, to: &Session, channel: &Channel, message: &[u8]) -> Packet {
        let payload = channel.seal(message, &mut self.rng).unwrap();
        to.address().packet(&payload, &mut self.rng).1
    }
}
