//! What a relay does with a packet.

use crate::channel::Channel;
use crate::ciphers::{Key, MAC_BYTES, apply_stream, take, x25519, xor};
use crate::keys::SetupKeys;
use crate::packet::*;
use crate::replay::{Mark, ReplayFilter};
use crate::route::{DAY_SECONDS, Expiry, Id, ROUTE_BYTES, Route};
use crate::secret::{DaySecret, SEGMENT_BYTES};
use crate::{Error, fs_payload};

/// What is to become of a packet that passed its checks.
pub enum Outcome {
    /// Send it on.
    Forward(Id),
    /// Send it on, if this relay is a rendezvous. It now has the header that was nested in its own.
    Rendezvous(Id),
    /// It ends here, and this opens its payload.
    Deliver(Channel),
}

type Processed = Result<Outcome, Error>;

/// The length of a [`Receipt`].
pub const RECEIPT_BYTES: usize = 20;

/// An expiry in Unix seconds, and a mark that was admitted until then.
pub type Receipt = [u8; RECEIPT_BYTES];

/// A relay's secrets and its replay filter. It knows of no session.
pub struct Node {
    /// Today's, and tomorrow's for sessions that end after midnight.
    secrets: [DaySecret; 2],
    filter: ReplayFilter,
    /// Part of the key of every segment, so that a new one ends every session.
    salt: Key,
    receipt: Receipt,
    /// Never set back, since the filter has forgotten what has expired.
    now: u32,
}

impl Node {
    /// `secret` is today's or an earlier one.
    pub fn new(secret: DaySecret) -> Self {
        let next = secret.next();
        let filter = ReplayFilter::default();
        Self { secrets: [secret, next], filter, salt: [0; 32], receipt: [0; RECEIPT_BYTES], now: 0 }
    }

    /// Forgets the secrets of the days before `now`, in Unix seconds, and gives the oldest that is left.
    pub fn advance(&mut self, now: u32) -> &DaySecret {
        self.now = self.now.max(now);
        while u32::from(self.secrets[0].day()) < now / DAY_SECONDS {
            self.secrets = [self.secrets[1].clone(), self.secrets[1].next()];
        }
        &self.secrets[0]
    }

    /// Turns `packet` into the one to send on. After an error it is of no use.
    pub fn process(&mut self, packet: &mut Packet, now: u32) -> Result<Outcome, Error> {
        self.advance(now);
        let (kind, day) = read_common(packet)?;
        let secret = &self.secrets.iter().find(|it| it.day() == day).ok_or(Error::Expired)?.clone();
        match kind {
            Kind::SetupOut | Kind::SetupBack => self.set_up(secret, packet, kind),
            Kind::DataOut => self.carry_out(secret, packet),
            Kind::DataBack => self.carry_back(secret, packet),
        }
    }

    /// Admits something other than a packet, once. `expiry` must be live.
    pub fn admit(&mut self, mark: &Mark, expiry: Expiry, now: u32) -> Result<(), Error> {
        self.advance(now);
        self.record(mark, expiry, expiry.day())
    }

    /// For what was admitted last. A relay stores that of a set-up before it sends the set-up on.
    pub fn receipt(&self) -> Receipt {
        self.receipt
    }

    /// The salt and the replay filter.
    pub fn save(&self) -> Vec<u8> {
        let mut saved = self.salt.to_vec();
        self.filter.save(self.now, &mut saved);
        saved
    }

    /// Takes up what was saved, and the receipts that were given after that, in their order.
    pub fn restore(&mut self, saved: &[u8], receipts: &[Receipt], now: u32) -> Result<(), Error> {
        let (salt, filter) = saved.split_first_chunk().ok_or(Error::Malformed)?;
        self.filter.restore(filter)?;
        self.salt = *salt;
        for receipt in receipts {
            let bytes = &mut &receipt[..];
            let expiry = Expiry::at(u32::from_be_bytes(take(bytes)));
            // If it seems to be there already, so much the better.
            self.filter.admit(&take(bytes), expiry).ok();
        }
        // A clock that was far ahead must not shut the relay until that time comes.
        self.filter.set_forgotten(self.filter.forgotten().min(Expiry::latest(now)));
        Ok(())
    }

    /// For when marks of data packets were lost. With a fresh `salt`, no earlier segment opens.
    pub fn end_sessions(&mut self, salt: Key) {
        self.salt = salt;
    }

    /// For when marks of set-ups were lost too: refuses every expiry that was taken up to `now`.
    pub fn refuse_live_expiries(&mut self, now: u32) {
        self.filter.set_forgotten(Expiry::latest(now));
    }

    /// The latest expiry that is refused as a possible replay.
    pub fn refused_expiry(&self) -> Expiry {
        self.filter.forgotten()
    }

    fn set_up(&mut self, secret: &DaySecret, packet: &mut Packet, kind: Kind) -> Processed {
        let is_out = kind == Kind::SetupOut;
        let element = take(&mut &packet[ELEMENT]);
        let keys = SetupKeys::new(&secret.agree(&element)?, &element);
        let mut route = take(&mut &packet[ROUTES][MAC_BYTES..]);
        xor(&mut route, &keys.route_mask);

        let [front, routes, body] = parts(packet, ROUTES, BODY);
        keys.header.peel(routes, ROUTE_BYTES, [front, if is_out { body } else { &[] }])?;
        let route = Route::from_bytes(&route)?;
        self.record(&keys.mark, route.expiry, secret.day())?;

        let segment = secret.seal(keys.session, route, &self.salt);
        fs_payload::add(&mut packet[COLLECTION], &segment, &keys.collection);
        keys.body.encrypt(&mut packet[BODY]);
        match route.next {
            Some(next) => {
                packet[ELEMENT].copy_from_slice(&x25519(&keys.blinding, &element)?);
                Ok(Outcome::Forward(next))
            }
            None if is_out => Ok(Outcome::Forward(turn_round(packet, &keys))),
            None => Err(Error::Malformed),
        }
    }

    /// The header's MAC covers the payload, so an altered one goes no further.
    fn carry_out(&mut self, secret: &DaySecret, packet: &mut Packet) -> Processed {
        let (key, route) = secret.open(&take(&mut &packet[HEADER_OUT][MAC_BYTES..]), &self.salt)?;
        let keys = key.for_packet(packet);
        let [front, header, payload] = parts(packet, HEADER_OUT, PAYLOAD);
        keys.header.peel(header, SEGMENT_BYTES, [front, payload])?;
        self.record(&keys.mark, route.expiry, secret.day())?;
        key.scramble(&keys, packet);

        if let Some(next) = route.next {
            return Ok(Outcome::Forward(next));
        }
        let nested = Address(take(&mut &packet[HEADER_OUT]));
        if nested.0 == [0; ADDRESS_BYTES] {
            return Ok(Outcome::Deliver(key.channel(false)));
        }
        pad(packet, &keys.padding);
        Ok(Outcome::Rendezvous(nested.write_on(packet)))
    }

    /// Its sender knows no hop's key, so only the source can tell whether the payload was altered.
    fn carry_back(&mut self, secret: &DaySecret, packet: &mut Packet) -> Processed {
        let (key, route) =
            secret.open(&take(&mut &packet[HEADER_BACK][MAC_BYTES..]), &self.salt)?;
        let [front, header, _] = parts(packet, HEADER_BACK, PAYLOAD);
        key.header_back().peel(header, SEGMENT_BYTES, [&front[COMMON], &[]])?;
        let keys = key.for_packet(packet);
        self.record(&keys.mark, route.expiry, secret.day())?;
        key.scramble(&keys, packet);
        pad(packet, &keys.padding);
        route.next.map(Outcome::Forward).ok_or(Error::Malformed)
    }

    fn record(&mut self, mark: &Mark, expiry: Expiry, day: u16) -> Result<(), Error> {
        expiry.check(day, self.now)?;
        self.filter.admit(mark, expiry)?;
        self.receipt[..4].copy_from_slice(&expiry.seconds().to_be_bytes());
        self.receipt[4..].copy_from_slice(mark);
        Ok(())
    }
}

/// Makes the set-up for the path back out of the body, with what was collected as its new body.
fn turn_round(packet: &mut Packet, keys: &SetupKeys) -> Id {
    let arrived = *packet;
    let body = &mut &arrived[BODY];
    let (first, seed) = (take(body), take(body));
    packet[0] = Kind::SetupBack as u8;
    packet[ELEMENT.start..ROUTES.end].copy_from_slice(&body[..ROUTES.end - ELEMENT.start]);
    packet[COLLECTION].copy_from_slice(&fs_payload::start(&seed));
    packet[BODY].fill(0);
    packet[BODY][..SEGMENTS_BYTES].copy_from_slice(&arrived[COLLECTION]);
    keys.answer.encrypt(&mut packet[BODY]);
    first
}

/// Written afresh by each hop, so that no mark in it gets past an honest one.
fn pad(packet: &mut Packet, key: &Key) {
    packet[PADDING_BACK].fill(0);
    apply_stream(key, &mut packet[PADDING_BACK]);
}
