//! The records, and their sealed form on the host's disk.

use crate::Error;
use crate::cipher::Cipher;
use crate::slot::{MAX_AHEAD_SECONDS, Slot, Upload, UploadError};
use hkdf::Hkdf;
use postern_shares::{Key, Row};
use rand_core::CryptoRngCore;
use sha2::Sha256;
use std::collections::BTreeMap;
use subtle::ConstantTimeEq;

const FORMAT_VERSION: u8 = 1;
const SEALING_LABEL: &[u8] = b"Postern sealed slot";

pub enum Outcome {
    /// The upload needs a new slot, or one past its paid time, and the host has not allowed that.
    Unpaid { is_new: bool },
    /// Carries the commitments that are stored under the upload's key.
    Refused(UploadError, Vec<u8>),
    /// Carries the number of the slot.
    Stored(u16),
}

pub struct Store {
    width: usize,
    slots: BTreeMap<u16, Slot>,
    sealing: Cipher,
}

impl Store {
    pub fn new(width: u16, platform_key: &[u8]) -> Self {
        let mut key = [0; 32];
        let derived = Hkdf::<Sha256>::new(None, platform_key).expand(SEALING_LABEL, &mut key);
        derived.expect("32 bytes are within HKDF's limit");
        Self { width: width.into(), slots: BTreeMap::new(), sealing: Cipher::new(key) }
    }

    /// The key's row, or zeros, by an oblivious linear scan (Eaton, Sasy and Goldberg, §5.1). No
    /// branch and no memory address depends on the key.
    pub fn scan(&self, key: &Key) -> Row {
        let words = |key: &Key| -> [u64; 4] {
            std::array::from_fn(|at| u64::from_le_bytes(key.as_chunks().0[at]))
        };
        let wanted = words(key);
        let rows = self.slots.values().map(|slot| (&slot.row, words(&slot.key).ct_eq(&wanted)));
        Row::select(self.width, rows)
    }

    pub fn upload(&mut self, message: &[u8], now: u64, is_paid: bool) -> Outcome {
        let upload = match Upload::read(message, now) {
            Ok(upload) => upload,
            Err(refusal) => return Outcome::Refused(refusal, Vec::new()),
        };
        let empty = Slot::empty(upload.key_and_expiry().0, self.width);
        let found = self.slots.iter().find(|(_, slot)| slot.key == empty.key);
        let held = found.map_or(&empty, |(_, slot)| slot);
        let mut slot = match held.apply(&upload, now) {
            Ok(slot) => slot,
            Err(refusal) => return Outcome::Refused(refusal, held.parts().1.to_vec()),
        };

        let is_new = found.is_none();
        let number = found.map(|(&number, _)| number).or_else(|| self.free_number());
        let is_due = is_new || now > slot.paid_until;
        let Some(number) = number.filter(|_| is_paid || !is_due) else {
            return Outcome::Unpaid { is_new };
        };
        if is_due {
            slot.paid_until = now + MAX_AHEAD_SECONDS;
        }
        self.slots.insert(number, slot);
        Outcome::Stored(number)
    }

    /// Drops what has expired, and returns the numbers of the slots that this frees.
    pub fn sweep(&mut self, now: u64) -> Vec<u16> {
        let freed = self.slots.extract_if(.., |_, slot| !slot.expire(now));
        freed.map(|(number, _)| number).collect()
    }

    /// The format version, and then the slot, encrypted and bound to its number.
    pub fn seal(&self, number: u16, rng: &mut impl CryptoRngCore) -> Vec<u8> {
        let sealed = self.sealing.seal(&self.slots[&number].to_bytes(), &context(number), rng);
        [&[FORMAT_VERSION][..], &sealed].concat()
    }

    pub fn restore(&mut self, number: u16, sealed: &[u8]) -> Result<(), Error> {
        let [FORMAT_VERSION, sealed @ ..] = sealed else { return Err(Error::Format) };
        let bytes = self.sealing.open(sealed, &context(number)).ok_or(Error::Unsealable)?;
        let slot = Slot::from_bytes(&bytes)?;
        if slot.row.bytes().len() != self.width.next_multiple_of(16) {
            return Err(Error::Unsealable);
        }
        self.slots.insert(number, slot);
        Ok(())
    }

    fn free_number(&self) -> Option<u16> {
        let gap = (0..=u16::MAX).zip(self.slots.keys()).find(|(number, used)| number != *used);
        gap.map(|(number, _)| number).or(self.slots.len().try_into().ok())
    }
}

fn context(number: u16) -> [u8; 3] {
    let [high, low] = number.to_be_bytes();
    [FORMAT_VERSION, high, low]
}
