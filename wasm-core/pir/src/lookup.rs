//! The client's side of a lookup by key.

use crate::client::{self, Secret};
use crate::layout::decode_record;
use crate::{Crs, Error, Key, Layout};
use rand_chacha::ChaCha20Rng;
use rand_core::{CryptoRngCore, SeedableRng};

/// A query that is waiting for its response. It can be finished once.
pub struct Lookup {
    key: Key,
    layout: Layout,
    secret: Secret,
}

impl Lookup {
    /// Returns the lookup and the query to send. `system` must be the system's random source.
    pub fn start(
        crs: &Crs,
        layout: Layout,
        key: Key,
        system: &mut impl CryptoRngCore,
    ) -> (Self, Vec<u8>) {
        let mut seed = zeroize::Zeroizing::new([0; 32]);
        system.fill_bytes(&mut *seed);
        let mut rng = ChaCha20Rng::from_seed(*seed);
        let (secret, request) = client::query(crs, layout.rows, &layout.rows_of(&key), &mut rng);
        (Self { key, layout, secret }, request.to_bytes())
    }

    /// The value, if the table has the key. `segments` is the length of the table's rows.
    ///
    /// No error depends on the key, so a caller may act on one. The result does: a server can damage
    /// chosen records, so nothing that it can observe may follow from the result.
    pub fn finish(
        self,
        crs: &Crs,
        segments: usize,
        response: &[u8],
    ) -> Result<Option<Vec<u8>>, Error> {
        let (layout, rest) =
            response.split_at_checked(Layout::BYTES).ok_or(Error::ResponseLength)?;
        if Layout::from_bytes(layout)? != self.layout {
            return Err(Error::Stale);
        }
        if rest.len() != segments * client::response_length(crs.ring.degree) {
            return Err(Error::ResponseLength);
        }
        Ok(decode_record(&self.key, self.secret.decrypt(&crs.ring, rest)))
    }
}
