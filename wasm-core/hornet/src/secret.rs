//! A relay's secret for one day (`SV`), and its forwarding segments (HORNET §4.3.2).

use crate::Error;
use crate::ciphers::{Key, MAC_BYTES, check_mac, prf, public_key, take, x25519, xor};
use crate::keys::SessionKey;
use crate::route::{ROUTE_BYTES, Route};

const CONTENT_BYTES: usize = size_of::<SessionKey>() + ROUTE_BYTES;
pub const SEGMENT_BYTES: usize = MAC_BYTES + CONTENT_BYTES;
pub type Segment = [u8; SEGMENT_BYTES];

/// Each day's secret is a one-way hash of the previous day's, for forward secrecy.
#[derive(Clone)]
pub struct DaySecret {
    day: u16,
    seed: Key,
    setup: Key,
    segment_mac: Key,
    segment_mask: Key,
}

impl DaySecret {
    /// Days count from 1970, in UTC.
    pub fn new(day: u16, seed: Key) -> Self {
        let bytes = &mut &prf::<96>(&seed, &[b"Postern relay day v1"])[..];
        Self { day, seed, setup: take(bytes), segment_mac: take(bytes), segment_mask: take(bytes) }
    }

    /// The secret of the following day.
    pub fn next(&self) -> Self {
        Self::new(self.day.wrapping_add(1), prf(&self.seed, &[b"Postern relay next v1"]))
    }

    /// The seed and the day are all that a relay needs to store.
    pub fn seed(&self) -> Key {
        self.seed
    }

    /// The day that it is for.
    pub fn day(&self) -> u16 {
        self.day
    }

    /// The public key to which sources encrypt that day's set-ups.
    pub fn setup_key(&self) -> Key {
        public_key(&self.setup)
    }

    pub(crate) fn shared_secret(&self, element: &Key) -> Result<Key, Error> {
        x25519(&self.setup, element)
    }

    /// `FS_CREATE`, authenticated as in SIV: the source knows the content, and must not change it.
    pub(crate) fn create_fs(&self, key: SessionKey, route: Route, salt: &Key) -> Segment {
        let mut segment = [0; SEGMENT_BYTES];
        let (tag, content) = segment.split_at_mut(MAC_BYTES);
        content.copy_from_slice([key.0, route.to_bytes()].as_flattened());
        tag.copy_from_slice(&prf::<MAC_BYTES>(&self.mac_key(salt), &[content]));
        xor(content, &prf::<CONTENT_BYTES>(&self.segment_mask, &[tag]));
        segment
    }

    /// `FS_OPEN`, for the segment at the start of `bytes`.
    pub(crate) fn open_fs(&self, bytes: &[u8], salt: &Key) -> Result<(SessionKey, Route), Error> {
        let (tag, sealed) = bytes[..SEGMENT_BYTES].split_at(MAC_BYTES);
        let mut content = prf::<CONTENT_BYTES>(&self.segment_mask, &[tag]);
        xor(&mut content, sealed);
        check_mac(prf(&self.mac_key(salt), &[&content]), tag)?;
        let content = &mut &content[..];
        Ok((SessionKey(take(content)), Route::from_bytes(&take(content))?))
    }

    fn mac_key(&self, salt: &Key) -> Key {
        let mut key = self.segment_mac;
        xor(&mut key, salt);
        key
    }
}
