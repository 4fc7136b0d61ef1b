//! The layered format of both the Sphinx header and the anonymous header (AHDR, HORNET §4.4.1): a
//! MAC and a field for each hop, at a constant length.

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

    /// `context` is the other parts of the packet that the MAC covers.
    fn mac(&self, context: [&[u8]; 2], header: &[u8]) -> [u8; MAC_BYTES] {
        prf(&self.mac, &[context[0], &header[MAC_BYTES..], context[1]])
    }

    /// Checks the first MAC, and leaves the header as the next hop gets it.
    pub fn peel(&self, header: &mut [u8], field: usize, context: [&[u8]; 2]) -> Result<(), Error> {
        check_mac(self.mac(context, header), &header[..MAC_BYTES])?;
        self.advance(header, MAC_BYTES + field);
        Ok(())
    }

    fn advance(&self, header: &mut [u8], block: usize) {
        let kept = header.len() - block;
        header.copy_within(block.., 0);
        header[kept..].fill(0);
        apply_stream(&self.stream, header);
    }

    /// The inverse of `peel`, for a header that `init_with_filler` prepared.
    pub fn wrap(&self, header: &mut [u8], field: &[u8], context: [&[u8]; 2]) {
        let block = MAC_BYTES + field.len();
        apply_stream(&self.stream, header);
        header.copy_within(..header.len() - block, block);
        header[MAC_BYTES..block].copy_from_slice(field);
        let mac = self.mac(context, header);
        header[..MAC_BYTES].copy_from_slice(&mac);
    }
}

/// Writes the header as it is after every hop has peeled it: `content`, padding, and the filler
/// that the hops append. The padding is random, since zeros would reveal the path's length.
pub fn init_with_filler<'a>(
    header: &mut [u8],
    field: usize,
    path: impl ExactSizeIterator<Item = &'a LayerKeys>,
    content: &[u8],
    rng: &mut impl CryptoRngCore,
) {
    let block = MAC_BYTES + field;
    let filler_start = header.len() - path.len() * block;
    path.for_each(|keys| keys.advance(header, block));
    header[..content.len()].copy_from_slice(content);
    rng.fill_bytes(&mut header[content.len()..filler_start]);
}
