//! An onion address (rend-spec-v3 §6): an Ed25519 key, a checksum and a version, in base32.

use crate::primitives::sha3;
use curve25519_dalek::edwards::{CompressedEdwardsY, EdwardsPoint};
use data_encoding::BASE32_NOPAD;
use std::fmt;
use std::str::FromStr;

const VERSION: u8 = 3;
const LENGTH: usize = 56;
const V2_LENGTH: usize = 16;

/// A valid address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    key: [u8; 32],
    point: EdwardsPoint,
}

/// Why a text is not a valid address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AddressError {
    /// It is empty, or a name outside `.onion`.
    #[error("that is not an onion address")]
    NotOnion,
    /// It has the 16 characters of a retired version.
    #[error(
        "that is a v2 onion address, which Tor no longer supports; a v3 address has 56 characters"
    )]
    Version2,
    /// It has this many characters.
    #[error(
        "the address has {0} characters before .onion, not 56: part of it is missing or doubled"
    )]
    Length(usize),
    /// The character at this position, counted from 1, is not base32.
    #[error("character {0} of the address is a typo: only a to z and 2 to 7 occur in one")]
    Character(usize),
    /// The checksum or the version does not fit.
    #[error("the address has a typo: its checksum does not match")]
    Checksum,
    /// The key is off the curve, or has a torsion part that would give one service several names.
    #[error("the address does not hold a valid key")]
    Key,
}

impl Address {
    /// The address of an identity key.
    pub fn from_key(key: [u8; 32]) -> Result<Self, AddressError> {
        let point = CompressedEdwardsY(key).decompress().ok_or(AddressError::Key)?;
        if point.is_small_order() || !point.is_torsion_free() {
            return Err(AddressError::Key);
        }
        Ok(Self { key, point })
    }

    /// The service's identity key.
    pub fn key(&self) -> &[u8; 32] {
        &self.key
    }

    pub(crate) fn point(&self) -> EdwardsPoint {
        self.point
    }
}

/// Takes an address as people paste it: alone or in a URL, in either case, with or without a
/// subdomain, a port, `.onion` and space around it.
impl FromStr for Address {
    type Err = AddressError;

    fn from_str(pasted: &str) -> Result<Self, AddressError> {
        let label = onion_label(pasted)?;
        match label.chars().count() {
            LENGTH => {}
            0 => return Err(AddressError::NotOnion),
            V2_LENGTH => return Err(AddressError::Version2),
            other => return Err(AddressError::Length(other)),
        }
        if let Some(position) = label.chars().position(|c| !matches!(c, 'A'..='Z' | '2'..='7')) {
            return Err(AddressError::Character(position + 1));
        }
        let bytes = BASE32_NOPAD.decode(label.as_bytes()).map_err(|_| AddressError::Checksum)?;
        match bytes.split_first_chunk() {
            Some((key, rest)) if rest == trailer(key) => Self::from_key(*key),
            _ => Err(AddressError::Checksum),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = BASE32_NOPAD.encode(&[&self.key[..], &trailer(&self.key)].concat());
        write!(formatter, "{}.onion", label.to_ascii_lowercase())
    }
}

fn trailer(key: &[u8; 32]) -> [u8; 3] {
    let checksum = sha3(&[b".onion checksum", key, &[VERSION]]);
    [checksum[0], checksum[1], VERSION]
}

/// The label before `.onion` in the host that a browser would go to, in upper case.
fn onion_label(pasted: &str) -> Result<String, AddressError> {
    let is_wrapping = |c: char| c.is_whitespace() || "\u{feff}\u{200b}\"'<>".contains(c);
    let text = pasted.trim_matches(is_wrapping);
    let is_scheme = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '+');
    let text =
        text.split_once("://").filter(|(name, _)| is_scheme(name)).map_or(text, |(_, rest)| rest);

    let authority = text.split(['/', '\\', '?', '#']).next().unwrap_or_default();
    let host_and_port = authority.rsplit('@').next().unwrap_or_default();
    let host = host_and_port.split(':').next().unwrap_or_default().to_ascii_uppercase();
    match host.trim_end_matches('.').rsplit('.').collect::<Vec<_>>()[..] {
        ["ONION", label, ..] | [label] => Ok(label.to_owned()),
        [label, ..] if label.len() == LENGTH => Ok(label.to_owned()),
        _ => Err(AddressError::NotOnion),
    }
}
