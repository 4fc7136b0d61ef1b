//! Sphinx's header, which the anonymous header shares: a MAC and a field for each hop, in a length
//! that never changes.

use crate::Error;
use crate::ciphers::{Key, MAC_BYTES, apply_stream, check_mac, prf, take};
use rand_core::CryptoRngCore;

pub struct LayerKeys {
    pub mac: Key,
    pub stream: Key,
}

impl LayerKeys {
    pub fn take(bytes: &mut &[u8]) -> Self {
        Self { mac: take(bytes), stream: take(bytes) }
    }

    /// `context` is whatever else the hop must not let change.
    fn mac(&self, context: [&[u8]; 2], header: &[u8]) -> [u8; MAC_BYTES] {
        prf(&self.mac, &[context[0], &header[MAC_BYTES..], context[1]])
    }

    /// Checks the first MAC, and leaves the header as the next hop gets it.
    pub fn peel(&self, header: &mut [u8], field: usize, context: [&[u8]; 2]) -> Result<(), Error> {
        check_mac(self.mac(context, header), &header[..MAC_BYTES])?;
        self.advance(header, MAC_BYTES + field);
        Ok(())
    }

    fn advance(&self, header: &mut [u8], slot: usize) {
        let kept = header.len() - slot;
        header.copy_within(slot.., 0);
        header[kept..].fill(0);
        apply_stream(&self.stream, header);
    }

    /// The reverse of `peel`, on a header that `innermost` began.
    pub fn wrap(&self, header: &mut [u8], field: &[u8], context: [&[u8]; 2]) {
        let slot = MAC_BYTES + field.len();
        apply_stream(&self.stream, header);
        header.copy_within(..header.len() - slot, slot);
        header[MAC_BYTES..slot].copy_from_slice(field);
        let mac = self.mac(context, header);
        header[..MAC_BYTES].copy_from_slice(&mac);
    }
}

/// Writes what is left once all of `path` has peeled: `content`, padding, and what the hops appended.
/// The padding is random, since zeros would show the last hop how long the path was.
pub fn innermost<'a>(
    header: &mut [u8],
    field: usize,
    path: impl ExactSizeIterator<Item = &'a LayerKeys>,
    content: &[u8],
    rng: &mut impl CryptoRngCore,
) {
    let slot = MAC_BYTES + field;
    let appended = header.len() - path.len() * slot;
    path.for_each(|keys| keys.advance(header, slot));
    header[..content.len()].copy_from_slice(content);
    rng.fill_bytes(&mut header[content.len()..appended]);
}
