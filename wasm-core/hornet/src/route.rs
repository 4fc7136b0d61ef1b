//! A session's routing segment and expiry, `R` and `EXP` in HORNET §4.3.2.

use crate::Error;
use crate::ciphers::take;

pub const ID_BYTES: usize = 12;
pub const ROUTE_BYTES: usize = 16;
pub const DAY_SECONDS: u32 = 86_400;

/// Names the far end of a link, relay or client, by a hash of its key.
pub type Id = [u8; ID_BYTES];

const STEP_SECONDS: u32 = 300;
/// A source asks for one step fewer, which leaves room for a clock that is ahead.
pub const MAX_STEPS: u32 = 4;

/// When a session ends, in steps of five minutes, so that many sessions share each value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Expiry(u32);

impl Expiry {
    /// The expiry of a session that starts now, 10 to 15 minutes away.
    pub fn starting(now: u32) -> Self {
        Self(now / STEP_SECONDS + MAX_STEPS - 1)
    }

    /// Rounds Unix seconds down to a step.
    pub fn at(seconds: u32) -> Self {
        Self(seconds / STEP_SECONDS)
    }

    /// The latest expiry that a relay accepts at `now`.
    pub(crate) fn latest(now: u32) -> Self {
        Self(now / STEP_SECONDS + MAX_STEPS)
    }

    pub(crate) fn at_step(step: u32) -> Self {
        Self(step)
    }

    /// Unix seconds.
    pub fn seconds(self) -> u32 {
        self.0.saturating_mul(STEP_SECONDS)
    }

    /// The day whose secrets the session uses.
    pub fn day(self) -> u16 {
        (self.seconds() / DAY_SECONDS) as u16
    }

    pub(crate) fn step(self) -> u32 {
        self.0
    }

    pub(crate) fn check(self, day: u16, now: u32) -> Result<(), Error> {
        let steps_left = self.0.saturating_sub(now / STEP_SECONDS);
        let is_live = (1..=MAX_STEPS).contains(&steps_left) && self.day() == day;
        is_live.then_some(()).ok_or(Error::Expired)
    }
}

#[derive(Clone, Copy)]
pub struct Route {
    /// `None` at the end of the forward path.
    pub next: Option<Id>,
    pub expiry: Expiry,
}

impl Route {
    pub fn to_bytes(self) -> [u8; ROUTE_BYTES] {
        let mut bytes = [0; ROUTE_BYTES];
        bytes[..4].copy_from_slice(&self.expiry.0.to_be_bytes());
        bytes[0] = self.next.is_some().into();
        bytes[4..].copy_from_slice(&self.next.unwrap_or_default());
        bytes
    }

    pub fn from_bytes(bytes: &[u8; ROUTE_BYTES]) -> Result<Self, Error> {
        let mut rest = &bytes[..];
        let [has_next, high, middle, low] = take(&mut rest);
        let next = match (has_next, take(&mut rest)) {
            (1, next) => Some(next),
            (0, next) if next == Id::default() => None,
            _ => return Err(Error::Malformed),
        };
        Ok(Self { next, expiry: Expiry(u32::from_be_bytes([0, high, middle, low])) })
    }
}
