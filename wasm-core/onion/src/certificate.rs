//! Tor's Ed25519 certificates (cert-spec §2.1).

use crate::{Error, take};
use ed25519_dalek::{Signature, VerifyingKey};

const VERSION: u8 = 1;
const SIGNED_WITH_KEY: u8 = 4;
const AFFECTS_VALIDATION: u8 = 1;

/// The `CERT_TYPE` field.
#[derive(Clone, Copy)]
pub enum CertType {
    DescriptorSigning = 0x08,
    IntroductionAuth = 0x09,
    IntroductionEncryption = 0x0b,
}

/// A certificate whose signature holds. Whether to trust its signer is for the caller to decide.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Certificate {
    pub certified_key: [u8; 32],
    pub signer: [u8; 32],
    /// Unix seconds.
    pub expires: u64,
}

impl Certificate {
    /// `name` says which certificate this is, in errors.
    pub fn verify(bytes: &[u8], cert_type: CertType, name: &'static str) -> Result<Self, Error> {
        let (body, signature) = bytes.split_last_chunk().ok_or(Error::Malformed(name))?;
        let certificate = Self::parse(body, cert_type).ok_or(Error::Malformed(name))?;
        check_signature(&certificate.signer, body, signature, name)?;
        Ok(certificate)
    }

    pub fn check_time(&self, now: u64) -> Result<(), Error> {
        if now > self.expires { Err(Error::Expired) } else { Ok(()) }
    }

    fn parse(mut body: &[u8], cert_type: CertType) -> Option<Self> {
        if take(&mut body)? != [VERSION, cert_type as u8] {
            return None;
        }
        let hours = u32::from_be_bytes(take(&mut body)?);
        let [_key_type] = take(&mut body)?;
        let certified_key = take(&mut body)?;

        let mut signer = None;
        let [extensions] = take(&mut body)?;
        for _ in 0..extensions {
            let length = u16::from_be_bytes(take(&mut body)?);
            let [kind, flags] = take(&mut body)?;
            let data = body.split_off(..usize::from(length))?;
            match kind {
                SIGNED_WITH_KEY if signer.is_none() => signer = Some(data.try_into().ok()?),
                SIGNED_WITH_KEY => return None,
                _ if flags & AFFECTS_VALIDATION != 0 => return None,
                _ => {}
            }
        }
        body.is_empty().then_some(Self {
            certified_key,
            signer: signer?,
            expires: u64::from(hours) * 3600,
        })
    }
}

/// Strict, because under a key of small order anyone could sign.
pub fn check_signature(
    key: &[u8; 32],
    message: &[u8],
    signature: &[u8; 64],
    name: &'static str,
) -> Result<(), Error> {
    VerifyingKey::from_bytes(key)
        .and_then(|key| key.verify_strict(message, &Signature::from_bytes(signature)))
        .map_err(|_| Error::Signature(name))
}
