//! A site's token keys for one period, in a form that a directory can check but not read.
//!
//! ```text
//! version (1), blinded key (32), signing key (32), expiry (8), the blinded key's signature (64),
//! entries (80 each), the signing key's signature (64)
//! ```
//!
//! Equal entries encrypt alike, so a directory can tell that a list only grows.

use crate::certificate::check_signature;
use crate::primitives::{read, sha3, shake};
use crate::{Address, BlindedKey, Period, take};
use ed25519_dalek::{Signer as _, SigningKey};

const VERSION: u8 = 1;
const DELEGATION_LABEL: &[u8] = b"Postern commitments v1 delegation\0";
const LIST_LABEL: &[u8] = b"Postern commitments v1 list\0";
const TAG_BYTES: usize = 16;

/// One committed value, which this crate does not interpret.
pub type Entry = [u8; 64];
type Sealed = [u8; TAG_BYTES + size_of::<Entry>()];

/// Why commitments are refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CommitmentsError {
    /// They are cut short, or of an unknown version.
    #[error("the key commitments are malformed")]
    Malformed,
    /// A longer list would leave room for keys that are aimed at single visitors.
    #[error("the key commitments list more than 16 keys")]
    TooLong,
    /// One of the two signatures does not hold.
    #[error("the signature on the key commitments does not hold")]
    Signature,
    /// Their period is over.
    #[error("the key commitments have expired")]
    Expired,
    /// They are signed under another blinded key than the one asked for.
    #[error("the key commitments are for another address or time period")]
    OtherService,
}

/// A list that is signed under its blinded key, and had not expired when it was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commitments {
    delegation: Delegation,
    entries: Vec<Sealed>,
}

/// A blinded key's statement that another key may sign its commitments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Delegation {
    pub blinded_key: BlindedKey,
    pub signing_key: [u8; 32],
    pub expires: u64,
}

/// The secret that signs one period's commitments. [`crate::Identity::certify`] makes it.
pub struct Signer {
    key: SigningKey,
    signed_delegation: Vec<u8>,
}

impl Commitments {
    /// The most entries in a list.
    pub const MAX_ENTRIES: usize = 16;

    /// Reads and checks a list, at `now` in Unix seconds.
    pub fn from_bytes(bytes: &[u8], now: u64) -> Result<Self, CommitmentsError> {
        let (signed, signature) = bytes.split_last_chunk().ok_or(CommitmentsError::Malformed)?;
        let mut rest = signed;
        let delegation = Delegation::take_verified(&mut rest)?;
        let (entries, []) = rest.as_chunks() else { return Err(CommitmentsError::Malformed) };
        if entries.len() > Self::MAX_ENTRIES {
            return Err(CommitmentsError::TooLong);
        }
        check(&delegation.signing_key, &[LIST_LABEL, signed].concat(), signature)?;
        if now > delegation.expires {
            return Err(CommitmentsError::Expired);
        }
        Ok(Self { delegation, entries: entries.to_vec() })
    }

    /// The key that the list is stored under.
    pub fn blinded_key(&self) -> BlindedKey {
        self.delegation.blinded_key
    }

    /// In Unix seconds.
    pub fn expires(&self) -> u64 {
        self.delegation.expires
    }

    /// Whether this list begins with all of `earlier`, and lasts at least as long. One that ended
    /// sooner would let the site start afresh within the period.
    pub fn extends(&self, earlier: &Self) -> bool {
        self.blinded_key() == earlier.blinded_key()
            && self.expires() >= earlier.expires()
            && self.entries.starts_with(&earlier.entries)
    }

    /// Checks that this is the list of `address` for all of `period`, and decrypts it.
    pub fn open(&self, address: &Address, period: Period) -> Result<Vec<Entry>, CommitmentsError> {
        let next = Period { number: period.number.saturating_add(1), ..period };
        // A site could follow one short-lived list with another, each for one visitor.
        if address.blind(period) != self.blinded_key() || self.expires() < next.start() {
            return Err(CommitmentsError::OtherService);
        }
        let secret = address.subcredential(&self.blinded_key());
        let open = |sealed: &Sealed| {
            let (tag, hidden) = sealed.split_at(TAG_BYTES);
            xor_keystream(&secret, tag, hidden)
        };
        Ok(self.entries.iter().map(open).collect())
    }
}

impl Signer {
    pub(crate) fn new(key: SigningKey, signed_delegation: Vec<u8>) -> Self {
        Self { key, signed_delegation }
    }

    /// The secret key (32), and the part of a list that comes before its entries.
    pub fn to_bytes(&self) -> Vec<u8> {
        [self.key.as_bytes(), &self.signed_delegation[..]].concat()
    }

    /// Reads what [`Signer::to_bytes`] wrote, if it belongs to `address` and `period`.
    pub fn from_bytes(
        mut bytes: &[u8],
        address: &Address,
        period: Period,
    ) -> Result<Self, CommitmentsError> {
        let key = SigningKey::from_bytes(&take(&mut bytes).ok_or(CommitmentsError::Malformed)?);
        let signed_delegation = bytes.to_vec();
        let delegation = Delegation::take_verified(&mut bytes)?;
        if !bytes.is_empty() || delegation.signing_key != key.verifying_key().to_bytes() {
            return Err(CommitmentsError::Malformed);
        }
        if delegation.blinded_key != address.blind(period) {
            return Err(CommitmentsError::OtherService);
        }
        Ok(Self { key, signed_delegation })
    }

    /// A list of `entries`, ready to publish.
    pub fn sign(
        &self,
        address: &Address,
        period: Period,
        entries: &[Entry],
    ) -> Result<Vec<u8>, CommitmentsError> {
        if entries.len() > Commitments::MAX_ENTRIES {
            return Err(CommitmentsError::TooLong);
        }
        let secret = address.subcredential(&address.blind(period));
        let mut list = self.signed_delegation.clone();
        for entry in entries {
            let tag = &sha3(&[b"Postern commitments v1 tag", &secret, entry])[..TAG_BYTES];
            list.extend(tag.iter().chain(&xor_keystream(&secret, tag, entry)));
        }
        let signature = self.key.sign(&[LIST_LABEL, &list].concat());
        list.extend(signature.to_bytes());
        Ok(list)
    }
}

impl Delegation {
    pub fn to_bytes(&self) -> Vec<u8> {
        [&[VERSION], &self.blinded_key.0[..], &self.signing_key, &self.expires.to_be_bytes()]
            .concat()
    }

    pub fn message(&self) -> Vec<u8> {
        [DELEGATION_LABEL, &self.to_bytes()].concat()
    }

    fn take_verified(bytes: &mut &[u8]) -> Result<Self, CommitmentsError> {
        let mut parse = || {
            take(bytes).filter(|version| *version == [VERSION])?;
            let (blinded_key, signing_key) = (BlindedKey(take(bytes)?), take(bytes)?);
            let expires = u64::from_be_bytes(take(bytes)?);
            Some((Self { blinded_key, signing_key, expires }, take(bytes)?))
        };
        let (delegation, signature) = parse().ok_or(CommitmentsError::Malformed)?;
        check(&delegation.blinded_key.0, &delegation.message(), &signature)?;
        Ok(delegation)
    }
}

fn check(key: &[u8; 32], message: &[u8], signature: &[u8; 64]) -> Result<(), CommitmentsError> {
    check_signature(key, message, signature, "list").map_err(|_| CommitmentsError::Signature)
}

/// Encrypts or decrypts. The signature, not the tag, is what makes an entry authentic.
fn xor_keystream(secret: &[u8; 32], tag: &[u8], entry: &[u8]) -> Entry {
    let stream: Entry = read(&mut shake(&[b"Postern commitments v1 stream", secret, tag]));
    std::array::from_fn(|position| stream[position] ^ entry[position])
}
