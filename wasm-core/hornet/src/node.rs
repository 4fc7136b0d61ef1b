//! A relay's processing of set-up packets (§4.3.4) and data packets (§4.4.4), after "HORNET:
//! High-speed Onion Routing at the Network Layer" (Chen et al., 2015).

use crate::channel::Channel;
use crate::ciphers::{Key, MAC_BYTES, apply_stream, take, x25519, xor};
use crate::keys::SetupKeys;
use crate::packet::*;
use crate::replay::{ReplayFilter, ReplayTag};
use crate::route::{DAY_SECONDS, Expiry, Id, ROUTE_BYTES, Route};
use crate::secret::{DaySecret, SEGMENT_BYTES};
use crate::{Error, fs_payload};

/// What to do with a packet that passed its checks.
pub enum Outcome {
    /// Send it to this next hop.
    Forward(Id),
    /// Send it on only if this relay is a rendezvous. It now carries the nested header.
    Rendezvous(Id),
    /// This relay is the destination, and the channel decrypts the payload.
    Deliver(Channel),
}

type Processed = Result<Outcome, Error>;

/// The length of a [`LogEntry`].
pub const LOG_ENTRY_BYTES: usize = 20;

/// A record for the replay filter's write-ahead log: an expiry in Unix seconds, and a replay tag.
pub type LogEntry = [u8; LOG_ENTRY_BYTES];

/// A relay's secrets and its replay filter. It keeps no state for a session.
pub struct Node {
    /// Today's, and tomorrow's for sessions that end after midnight.
    secrets: [DaySecret; 2],
    filter: ReplayFilter,
    /// Part of the key of every segment, so that a new one ends every session.
    salt: Key,
    last_entry: LogEntry,
    /// The latest time seen. It never decreases, since the filter forgets expired tags.
    now: u32,
}

impl Node {
    /// `secret` is today's or an earlier one.
    pub fn new(secret: DaySecret) -> Self {
        let (secrets, filter) = ([secret.clone(), secret.next()], ReplayFilter::default());
        Self { secrets, filter, salt: [0; 32], last_entry: [0; LOG_ENTRY_BYTES], now: 0 }
    }

    /// Forgets the secrets of the days before `now` (Unix seconds), and returns the oldest left.
    pub fn advance(&mut self, now: u32) -> &DaySecret {
        self.now = self.now.max(now);
        while u32::from(self.secrets[0].day()) < now / DAY_SECONDS {
            self.secrets = [self.secrets[1].clone(), self.secrets[1].next()];
        }
        &self.secrets[0]
    }

    /// Turns `packet` into the one to send on. After an error, `packet` must be discarded.
    pub fn process(&mut self, packet: &mut Packet, now: u32) -> Result<Outcome, Error> {
        self.advance(now);
        let (kind, day) = parse_chdr(packet)?;
        let secret = &self.secrets.iter().find(|it| it.day() == day).ok_or(Error::Expired)?.clone();
        match kind {
            Kind::SetupForward | Kind::SetupBackward => self.process_setup(secret, packet, kind),
            Kind::DataForward => self.process_forward(secret, packet),
            Kind::DataBackward => self.process_backward(secret, packet),
        }
    }

    /// Records a tag that is not a packet's. Fails on a replay, or unless `expiry` is current.
    pub fn admit(&mut self, tag: &ReplayTag, expiry: Expiry, now: u32) -> Result<(), Error> {
        self.advance(now);
        self.record(tag, expiry, expiry.day())
    }

    /// The entry for the tag admitted last. A relay stores a set-up's before forwarding it.
    pub fn last_entry(&self) -> LogEntry {
        self.last_entry
    }

    /// Serializes the salt and the replay filter.
    pub fn save(&self) -> Vec<u8> {
        let mut saved = self.salt.to_vec();
        self.filter.save(self.now, &mut saved);
        saved
    }

    /// Loads the output of `save`, then replays the log entries written since, in order.
    pub fn restore(&mut self, saved: &[u8], log: &[LogEntry], now: u32) -> Result<(), Error> {
        let (salt, filter) = saved.split_first_chunk().ok_or(Error::Malformed)?;
        self.filter.restore(filter)?;
        self.salt = *salt;
        for entry in log {
            let bytes = &mut &entry[..];
            let expiry = Expiry::at(u32::from_be_bytes(take(bytes)));
            // An error only means that the tag is already refused.
            self.filter.admit(&take(bytes), expiry).ok();
        }
        // A clock that was far ahead must not shut the relay until that time comes.
        self.filter.set_forgotten(self.filter.forgotten().min(Expiry::latest(now)));
        Ok(())
    }

    /// Invalidates every forwarding segment, for use when the tags of data packets were lost.
    pub fn end_sessions(&mut self, salt: Key) {
        self.salt = salt;
    }

    /// Refuses every expiry that was valid up to `now`, for when set-ups' tags were lost too.
    pub fn refuse_live_expiries(&mut self, now: u32) {
        self.filter.set_forgotten(Expiry::latest(now));
    }

    /// The latest expiry that is refused as a possible replay.
    pub fn refused_expiry(&self) -> Expiry {
        self.filter.forgotten()
    }

    fn process_setup(&mut self, secret: &DaySecret, packet: &mut Packet, kind: Kind) -> Processed {
        let is_forward = kind == Kind::SetupForward;
        let element = take(&mut &packet[ELEMENT]);
        let keys = SetupKeys::new(&secret.shared_secret(&element)?, &element);
        let mut route = take(&mut &packet[SHDR][MAC_BYTES..]);
        xor(&mut route, &keys.route_mask);

        let [prefix, shdr, body] = parts(packet, SHDR, SPHINX_PAYLOAD);
        keys.header.peel(shdr, ROUTE_BYTES, [prefix, if is_forward { body } else { &[] }])?;
        let route = Route::from_bytes(&route)?;
        self.record(&keys.tag, route.expiry, secret.day())?;

        let segment = secret.create_fs(keys.session, route, &self.salt);
        fs_payload::add(&mut packet[FS_PAYLOAD], &segment, &keys.fs_payload);
        keys.body.encrypt(&mut packet[SPHINX_PAYLOAD]);
        match route.next {
            Some(next) => {
                packet[ELEMENT].copy_from_slice(&x25519(&keys.blinding, &element)?);
                Ok(Outcome::Forward(next))
            }
            None if is_forward => Ok(Outcome::Forward(start_backward_setup(packet, &keys))),
            None => Err(Error::Malformed),
        }
    }

    /// Unlike in the paper, the AHDR's MAC covers the payload, so the next hop drops a changed one.
    fn process_forward(&mut self, secret: &DaySecret, packet: &mut Packet) -> Processed {
        let (key, route) = secret.open_fs(&packet[AHDR_FORWARD][MAC_BYTES..], &self.salt)?;
        let keys = key.for_packet(packet);
        let [prefix, header, payload] = parts(packet, AHDR_FORWARD, PAYLOAD);
        keys.header.peel(header, SEGMENT_BYTES, [prefix, payload])?;
        self.record(&keys.tag, route.expiry, secret.day())?;
        key.add_layer(&keys, packet);

        if let Some(next) = route.next {
            return Ok(Outcome::Forward(next));
        }
        let nested = Address(take(&mut &packet[AHDR_FORWARD]));
        if nested.0 == [0; ADDRESS_BYTES] {
            return Ok(Outcome::Deliver(key.channel(false)));
        }
        pad(packet, &keys.padding);
        Ok(Outcome::Rendezvous(nested.readdress(packet)))
    }

    /// The sender knows no hop's key, so only the source can detect a changed payload.
    fn process_backward(&mut self, secret: &DaySecret, packet: &mut Packet) -> Processed {
        let (key, route) = secret.open_fs(&packet[AHDR_BACKWARD][MAC_BYTES..], &self.salt)?;
        let [prefix, header, _] = parts(packet, AHDR_BACKWARD, PAYLOAD);
        key.backward_header_keys().peel(header, SEGMENT_BYTES, [&prefix[CHDR], &[]])?;
        let keys = key.for_packet(packet);
        self.record(&keys.tag, route.expiry, secret.day())?;
        key.add_layer(&keys, packet);
        pad(packet, &keys.padding);
        route.next.map(Outcome::Forward).ok_or(Error::Malformed)
    }

    fn record(&mut self, tag: &ReplayTag, expiry: Expiry, day: u16) -> Result<(), Error> {
        expiry.check(day, self.now)?;
        self.filter.admit(tag, expiry)?;
        self.last_entry[..4].copy_from_slice(&expiry.seconds().to_be_bytes());
        self.last_entry[4..].copy_from_slice(tag);
        Ok(())
    }
}

/// At the destination: builds the backward set-up, which carries the forward FS payload.
fn start_backward_setup(packet: &mut Packet, keys: &SetupKeys) -> Id {
    let arrived = *packet;
    let body = &mut &arrived[SPHINX_PAYLOAD];
    let (first, seed) = (take(body), take(body));
    packet[0] = Kind::SetupBackward as u8;
    packet[ELEMENT.start..SHDR.end].copy_from_slice(&body[..SHDR.end - ELEMENT.start]);
    packet[FS_PAYLOAD].copy_from_slice(&fs_payload::init(&seed));
    packet[SPHINX_PAYLOAD].fill(0);
    packet[SPHINX_PAYLOAD][..SEGMENTS_BYTES].copy_from_slice(&arrived[FS_PAYLOAD]);
    keys.reply.encrypt(&mut packet[SPHINX_PAYLOAD]);
    first
}

/// Each hop rewrites the padding, so that a tagging attack cannot pass an honest hop.
fn pad(packet: &mut Packet, key: &Key) {
    packet[PADDING].fill(0);
    apply_stream(key, &mut packet[PADDING]);
}
