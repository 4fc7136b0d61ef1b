//! The record of one blinded key, and how uploads and time change it. Times are Unix seconds.

use crate::{Error, take};
use postern_onion::{Commitments, CommitmentsError, Descriptor};
use postern_shares::{Key, Row};
use sha2::{Digest, Sha256};

/// Tor's own certificates last 54 hours. This bounds how long one upload can hold a slot.
pub const MAX_AHEAD_SECONDS: u64 = 7 * 86_400;

/// Why an upload is refused. Only its sender is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UploadError {
    Invalid = 1,
    Expired = 2,
    TooFarAhead = 3,
    TooLarge = 4,
    OldRevision = 5,
    NotContinued = 6,
}

pub enum Upload {
    Descriptor(Descriptor),
    Commitments(Commitments, Vec<u8>),
}

impl Upload {
    /// Parses the type (0 for a packed descriptor, 1 for commitments), length (2), content and padding.
    pub fn read(mut message: &[u8], now: u64) -> Result<Self, UploadError> {
        let [kind] = take(&mut message).map_err(|_| UploadError::Invalid)?;
        let bytes = take_prefixed(&mut message).ok_or(UploadError::Invalid)?;
        let refusal =
            |is_expired| if is_expired { UploadError::Expired } else { UploadError::Invalid };
        let upload = match kind {
            0 => Descriptor::from_packed(bytes, now)
                .map(Self::Descriptor)
                .map_err(|error| refusal(error == postern_onion::Error::Expired)),
            1 => Commitments::from_bytes(bytes, now)
                .map(|list| Self::Commitments(list, bytes.to_vec()))
                .map_err(|error| refusal(error == CommitmentsError::Expired)),
            _ => Err(UploadError::Invalid),
        }?;
        let is_near = upload.key_and_expiry().1 <= now.saturating_add(MAX_AHEAD_SECONDS);
        is_near.then_some(upload).ok_or(UploadError::TooFarAhead)
    }

    /// Its blinded key, and when it expires.
    pub fn key_and_expiry(&self) -> (Key, u64) {
        match self {
            Self::Descriptor(it) => (it.blinded_key().0, it.expires()),
            Self::Commitments(it, _) => (it.blinded_key().0, it.expires()),
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct Slot {
    pub key: Key,
    /// After this an update is charged like a new record, so that no slot is bought for ever.
    pub paid_until: u64,
    /// When every accepted upload has expired. Until then the revision prevents a rollback.
    held_until: u64,
    descriptor_until: u64,
    commitments_until: u64,
    revision: u64,
    /// The hash of the descriptor with that revision, or zeros if there has been none.
    digest: [u8; 32],
    /// The reply to a lookup: the record's length, the descriptor's (2 bytes each), the descriptor,
    /// the commitments, and zeros.
    pub row: Row,
}

impl Slot {
    pub fn empty(key: Key, width: usize) -> Self {
        Self {
            key,
            paid_until: 0,
            held_until: 0,
            descriptor_until: 0,
            commitments_until: 0,
            revision: 0,
            digest: [0; 32],
            row: Row::zeros(width),
        }
    }

    /// The descriptor and the commitments. Either may be empty.
    pub fn parts(&self) -> (&[u8], &[u8]) {
        let mut record = take_prefixed(&mut self.row.bytes()).unwrap_or_default();
        (take_prefixed(&mut record).unwrap_or_default(), record)
    }

    pub fn apply(&self, upload: &Upload, now: u64) -> Result<Self, UploadError> {
        let (descriptor, commitments) = self.parts();
        let expires = upload.key_and_expiry().1;
        let mut next = Self { held_until: self.held_until.max(expires), ..self.clone() };
        match upload {
            Upload::Descriptor(new) => {
                let packed = new.to_packed();
                (next.revision, next.digest) = (new.revision(), Sha256::digest(&packed).into());
                let is_other = ![next.digest, [0; 32]].contains(&self.digest);
                if is_other && next.revision <= self.revision {
                    return Err(UploadError::OldRevision);
                }
                next.descriptor_until = expires.min(now + u64::from(new.lifetime_minutes()) * 60);
                next.write_row(&packed, commitments)?;
            }
            Upload::Commitments(new, bytes) => {
                let held = Commitments::from_bytes(commitments, now);
                if bytes != commitments && held.is_ok_and(|held| !new.extends(&held)) {
                    return Err(UploadError::NotContinued);
                }
                next.commitments_until = expires;
                next.write_row(descriptor, bytes)?;
            }
        }
        Ok(next)
    }

    /// Drops the parts that have expired. Returns whether the slot is still needed.
    pub fn expire(&mut self, now: u64) -> bool {
        let (descriptor, commitments) = self.parts();
        let live = |part: &[u8], until: u64| if now > until { 0 } else { part.len() };
        let lengths =
            (live(descriptor, self.descriptor_until), live(commitments, self.commitments_until));
        if lengths != (descriptor.len(), commitments.len()) {
            let kept = (descriptor[..lengths.0].to_vec(), commitments[..lengths.1].to_vec());
            self.write_row(&kept.0, &kept.1).expect("less fits where more did");
        }
        now <= self.held_until
    }

    /// Every slot of a store serializes to the same length.
    pub fn to_bytes(&self) -> Vec<u8> {
        let numbers = [
            self.paid_until,
            self.held_until,
            self.descriptor_until,
            self.commitments_until,
            self.revision,
        ];
        let numbers = numbers.map(u64::to_be_bytes);
        [&self.key, numbers.as_flattened(), &self.digest, self.row.bytes()].concat()
    }

    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self, Error> {
        let rest = &mut bytes;
        Ok(Self {
            key: take(rest)?,
            paid_until: u64::from_be_bytes(take(rest)?),
            held_until: u64::from_be_bytes(take(rest)?),
            descriptor_until: u64::from_be_bytes(take(rest)?),
            commitments_until: u64::from_be_bytes(take(rest)?),
            revision: u64::from_be_bytes(take(rest)?),
            digest: take(rest)?,
            row: Row::new(rest),
        })
    }

    fn write_row(&mut self, descriptor: &[u8], commitments: &[u8]) -> Result<(), UploadError> {
        let record = length_prefixed(&[&length_prefixed(descriptor), commitments].concat());
        let room = self.row.bytes_mut().split_at_mut_checked(record.len());
        let (used, rest) = room.ok_or(UploadError::TooLarge)?;
        used.copy_from_slice(&record);
        rest.fill(0);
        Ok(())
    }
}

/// Prefixes a 16-bit length, which is enough for anything that fits in a row.
pub fn length_prefixed(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_be_bytes(), bytes].concat()
}

fn take_prefixed<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u16::from_be_bytes(take(bytes).ok()?);
    bytes.split_off(..usize::from(length))
}
