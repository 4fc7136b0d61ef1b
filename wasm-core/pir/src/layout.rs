//! Where a key's rows are, and how a value is written in them.

use crate::{Error, SYMBOL_BITS, bits};
use rand_core::CryptoRngCore;
use sha3::Shake128;
use sha3::digest::{ExtendableOutput, Update, XofReader};
use subtle::ConstantTimeEq;

/// The key of a record.
pub type Key = [u8; 32];

/// More rows would add more noise than a response has room for.
pub const MAX_ROWS: usize = 24_576;
pub const SIZES: [usize; 5] = [1_536, 3_072, 6_144, 12_288, MAX_ROWS];

const LABEL: &[u8] = b"Postern PIR v1 rows";
/// The key and the length of the whole record come first, so a row of zeros is no record.
const RECORD_HEADER: usize = 34;

/// All that a client needs from the server before it asks. A server could vary it to tell clients
/// apart, so a client keeps none: it first tries the standard layout, which is the same for everyone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub(crate) seed: [u8; 16],
    pub(crate) rows: usize,
}

impl Layout {
    /// The length of the wire form: the seed, and the number of rows in four big-endian bytes.
    pub const BYTES: usize = 20;

    /// The layout that a table has unless its keys collide in it.
    pub(crate) fn standard(rows: usize) -> Self {
        Self { seed: [0; 16], rows }
    }

    pub(crate) fn random(rows: usize, rng: &mut impl CryptoRngCore) -> Self {
        let mut seed = [0; 16];
        rng.fill_bytes(&mut seed);
        Self { seed, rows }
    }

    /// The wire form.
    pub fn to_bytes(self) -> Vec<u8> {
        [&self.seed[..], &(self.rows as u32).to_be_bytes()].concat()
    }

    /// Accepts only the five sizes that tables have.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (&seed, rows) = bytes.split_first_chunk().ok_or(Error::Layout)?;
        let rows = u32::from_be_bytes(rows.try_into().map_err(|_| Error::Layout)?) as usize;
        if SIZES.contains(&rows) { Ok(Self { seed, rows }) } else { Err(Error::Layout) }
    }

    /// One row in each third of the table.
    pub(crate) fn rows_of(&self, key: &Key) -> [usize; 3] {
        let mut stream =
            Shake128::default().chain(LABEL).chain(self.seed).chain(key).finalize_xof();
        let third = self.rows / 3;
        [0, 1, 2].map(|part| {
            let mut word = [0; 4];
            stream.read(&mut word);
            // A third is a power of two.
            part * third + (u32::from_le_bytes(word) as usize & (third - 1))
        })
    }
}

/// The bytes of a row that holds `value`, if they fit in `room`.
pub fn encode_record(key: &Key, value: &[u8], room: usize) -> Result<Vec<u8>, Error> {
    let length = u16::try_from(RECORD_HEADER + value.len()).map_err(|_| Error::ValueLength)?;
    if usize::from(length) > room {
        return Err(Error::ValueLength);
    }
    Ok([key, &length.to_be_bytes()[..], value].concat())
}

/// The rows of an absent key add up to noise, or to another key's record.
pub fn decode_record(key: &Key, symbols: Vec<u32>) -> Option<Vec<u8>> {
    let mut record = Vec::new();
    bits::pack(symbols, SYMBOL_BITS, &mut record);
    let (found, rest) = record.split_first_chunk::<32>()?;
    let (&length, _) = rest.split_first_chunk()?;
    let value = record.get(RECORD_HEADER..usize::from(u16::from_be_bytes(length)))?;
    bool::from(found.ct_eq(key)).then(|| value.to_vec())
}
