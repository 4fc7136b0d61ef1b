//! A descriptor's outer wrapper (rend-spec-v3 §2.4), which a directory can check without the address.

use crate::certificate::{CertType, Certificate, check_signature};
use crate::document::{self, format_block, one};
use crate::{Address, BlindedKey, Contents, Error, Period, encryption, take};
use data_encoding::BASE64_NOPAD;

const MAX_TEXT_BYTES: usize = 50_000;
const MAX_LIFETIME_MINUTES: u16 = 720;
const SIGNATURE_PREFIX: &str = "Tor onion service descriptor sig v3";

/// A descriptor that is signed under its blinded key, and had not expired when it was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Descriptor {
    fields: Fields,
    certificate: Certificate,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Fields {
    lifetime_minutes: u16,
    revision: u64,
    certificate: Vec<u8>,
    ciphertext: Vec<u8>,
    signature: [u8; 64],
}

impl Descriptor {
    /// Reads and checks the text, at `now` in Unix seconds. A byte order mark, CRLF and space
    /// around the whole are forgiven, as saving a file adds them.
    pub fn from_text(saved: &str, now: u64) -> Result<Self, Error> {
        if saved.len() > 2 * MAX_TEXT_BYTES {
            return Err(Error::TooLong);
        }
        let text = saved.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n") + "\n";
        let fields = Fields::parse(&text)?;
        if fields.to_text() != text {
            return Err(Error::Layout);
        }
        Self::verify(fields, now)
    }

    /// Reads and checks what [`Descriptor::to_packed`] wrote.
    pub fn from_packed(packed: &[u8], now: u64) -> Result<Self, Error> {
        Self::verify(Fields::unpack(packed).ok_or(Error::Malformed("packed form"))?, now)
    }

    /// The text, byte for byte as the service published it.
    pub fn to_text(&self) -> String {
        self.fields.to_text()
    }

    /// The binary form, a quarter shorter: lifetime (2 bytes), revision (8), the lengths of
    /// certificate and ciphertext (2 each), those two, and the signature (64). Big-endian.
    pub fn to_packed(&self) -> Vec<u8> {
        let Fields { lifetime_minutes, revision, certificate, ciphertext, signature } =
            &self.fields;
        // Both fit, because the text has been held to its limit.
        let lengths = [certificate, ciphertext].map(|part| (part.len() as u16).to_be_bytes());
        let header =
            [&lifetime_minutes.to_be_bytes()[..], &revision.to_be_bytes(), lengths.as_flattened()];
        [&header.concat(), certificate, ciphertext, &signature[..]].concat()
    }

    /// The key that it is signed and stored under.
    pub fn blinded_key(&self) -> BlindedKey {
        BlindedKey(self.certificate.signer)
    }

    /// The short-term key that the blinded key has certified.
    pub fn signing_key(&self) -> [u8; 32] {
        self.certificate.certified_key
    }

    /// Of two descriptors under one blinded key, the higher revision replaces the lower.
    pub fn revision(&self) -> u64 {
        self.fields.revision
    }

    /// How long a directory keeps it after its upload.
    pub fn lifetime_minutes(&self) -> u16 {
        self.fields.lifetime_minutes
    }

    /// When its certificate expires, in Unix seconds.
    pub fn expires(&self) -> u64 {
        self.certificate.expires
    }

    /// Checks that this is the descriptor of `address` for `period`, and decrypts both layers.
    /// `client_key` is the X25519 secret key of a client that the service has authorized.
    pub fn open(
        &self,
        address: &Address,
        period: Period,
        client_key: Option<&[u8; 32]>,
        now: u64,
    ) -> Result<Contents, Error> {
        let blinded_key = self.blinded_key();
        if address.blind(period) != blinded_key {
            return Err(Error::OtherService);
        }
        self.certificate.check_time(now)?;
        let subcredential = address.subcredential(&blinded_key);
        let keys = encryption::Keys { blinded_key, subcredential, revision: self.revision() };
        let text = keys.decrypt_both(&self.fields.ciphertext, client_key)?;
        Contents::parse(&text, &self.signing_key(), now)
    }

    fn verify(fields: Fields, now: u64) -> Result<Self, Error> {
        if fields.to_text().len() > MAX_TEXT_BYTES {
            return Err(Error::TooLong);
        }
        if !(1..=MAX_LIFETIME_MINUTES).contains(&fields.lifetime_minutes) {
            return Err(Error::Malformed("descriptor-lifetime"));
        }
        let certificate =
            Certificate::verify(&fields.certificate, CertType::DescriptorSigning, "certificate")?;
        let message = SIGNATURE_PREFIX.to_owned() + &fields.signed_text();
        check_signature(&certificate.certified_key, message.as_bytes(), &fields.signature, "body")?;
        certificate.check_time(now)?;
        Ok(Self { fields, certificate })
    }
}

impl Fields {
    fn parse(text: &str) -> Result<Self, Error> {
        let items = document::parse(text, "text")?;
        let version = one(&items, "hs-descriptor")?;
        if version.text(0)? != "3" {
            return Err(version.malformed());
        }
        Ok(Self {
            lifetime_minutes: one(&items, "descriptor-lifetime")?.number(0)?,
            revision: one(&items, "revision-counter")?.number(0)?,
            certificate: one(&items, "descriptor-signing-key-cert")?.block()?.to_vec(),
            ciphertext: one(&items, "superencrypted")?.block()?.to_vec(),
            signature: one(&items, "signature")?.bytes(0)?,
        })
    }

    fn unpack(mut packed: &[u8]) -> Option<Self> {
        let lifetime_minutes = u16::from_be_bytes(take(&mut packed)?);
        let revision = u64::from_be_bytes(take(&mut packed)?);
        let lengths = [take(&mut packed)?, take(&mut packed)?].map(u16::from_be_bytes);
        let certificate = packed.split_off(..usize::from(lengths[0]))?.to_vec();
        let ciphertext = packed.split_off(..usize::from(lengths[1]))?.to_vec();
        Some(Self {
            lifetime_minutes,
            revision,
            certificate,
            ciphertext,
            signature: packed.try_into().ok()?,
        })
    }

    fn signed_text(&self) -> String {
        format!(
            "hs-descriptor 3\n\
             descriptor-lifetime {}\n\
             descriptor-signing-key-cert\n{}\
             revision-counter {}\n\
             superencrypted\n{}",
            self.lifetime_minutes,
            format_block("ED25519 CERT", &self.certificate),
            self.revision,
            format_block("MESSAGE", &self.ciphertext),
        )
    }

    fn to_text(&self) -> String {
        format!("{}signature {}\n", self.signed_text(), BASE64_NOPAD.encode(&self.signature))
    }
}
