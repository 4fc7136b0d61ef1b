//! Time periods (rend-spec-v3 §2.2.1). A service has a new blinded key in each.

use std::num::NonZeroU32;

/// One time period. Its length is a parameter of the network, and goes into the blinded key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    /// Counted from 1970.
    pub number: u64,
    /// In minutes.
    pub length: NonZeroU32,
}

impl Period {
    /// The length on the public network: a day.
    pub const PUBLIC_LENGTH: NonZeroU32 = NonZeroU32::new(1440).unwrap();

    /// The period in force at `unix_seconds`. Periods change half a length after a multiple of it,
    /// which on the public network is at noon UTC.
    ///
    /// tor goes by the time of its consensus, which can be a few hours behind the clock.
    pub fn at(unix_seconds: u64, length: NonZeroU32) -> Self {
        let minutes = u64::from(length.get());
        Self { number: (unix_seconds / 60).saturating_sub(minutes / 2) / minutes, length }
    }

    /// When it begins, in Unix seconds.
    pub fn start(self) -> u64 {
        let minutes = u64::from(self.length.get());
        self.number.saturating_mul(minutes).saturating_add(minutes / 2).saturating_mul(60)
    }
}
