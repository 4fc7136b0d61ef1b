//! A descriptor's second-layer plaintext (rend-spec-v3 §2.5.2.2): how to reach the service.

use crate::certificate::{CertType, Certificate};
use crate::document::{self, Field, Item, one, optional};
use crate::{Error, take};

const INTRODUCTION_POINT: &str = "introduction-point";
const MAX_INTRODUCTION_POINTS: usize = 20;

/// What a service tells its clients. Lines that are not known here are skipped, as in tor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents {
    /// The circuit handshake types that the service accepts.
    pub create2_formats: Vec<u16>,
    /// Its congestion control: a range of versions, and the increment of its acknowledgements.
    pub flow_control: Option<(String, u8)>,
    /// Present if it has tor's proof of work switched on.
    pub pow: Option<PowParams>,
    /// The relays through which a client can ask for a rendezvous.
    pub introduction_points: Vec<IntroductionPoint>,
}

/// Version 1 of tor's proof of work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PowParams {
    /// Goes into each challenge.
    pub seed: [u8; 32],
    /// Zero while the service is not under load.
    pub suggested_effort: u32,
    /// When the seed lapses, as `YYYY-MM-DDTHH:MM:SS` in UTC.
    pub expires: String,
}

/// A relay that passes introductions on to the service.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IntroductionPoint {
    /// The relay's addresses and identities.
    pub link_specifiers: Vec<LinkSpecifier>,
    /// The relay's ntor key.
    pub onion_key: [u8; 32],
    /// The key that identifies the service at this relay.
    pub auth_key: [u8; 32],
    /// The service's ntor key for introductions through this relay.
    pub encryption_key: [u8; 32],
}

/// An address or identity of a relay (rend-spec-v3 §0.4).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinkSpecifier {
    /// 0 is IPv4 and port, 1 IPv6 and port, 2 an RSA fingerprint, 3 an Ed25519 identity.
    pub kind: u8,
    /// The value in its wire form.
    pub bytes: Vec<u8>,
}

impl Contents {
    pub(crate) fn parse(text: &str, signing_key: &[u8; 32], now: u64) -> Result<Self, Error> {
        let items = document::parse(text, "inner layer")?;
        let mut sections = items.chunk_by(|_, next| next.keyword != INTRODUCTION_POINT);
        let header = sections.next().unwrap_or_default();
        if sections.clone().count() > MAX_INTRODUCTION_POINTS {
            return Err(Error::Malformed("list of introduction points"));
        }

        let formats = one(header, "create2-formats")?;
        let formats = (0..formats.argument_count()).map(|position| formats.number(position));
        let points = sections.map(|section| introduction_point(section, signing_key, now));
        Ok(Self {
            create2_formats: formats.collect::<Result<_, _>>()?,
            flow_control: optional(header, "flow-control")?.map(flow_control).transpose()?,
            pow: optional(header, "pow-params v1")?.map(pow_params).transpose()?,
            introduction_points: points.collect::<Result<_, _>>()?,
        })
    }
}

// The two strings that leave this crate are validated, so they are safe to display.

fn flow_control(line: Field) -> Result<(String, u8), Error> {
    let versions = line.text(0)?;
    if !versions.bytes().all(|byte| byte.is_ascii_digit() || b",-".contains(&byte)) {
        return Err(line.malformed());
    }
    Ok((versions.to_owned(), line.number(1)?))
}

fn pow_params(line: Field) -> Result<PowParams, Error> {
    let expires = line.text(3)?;
    if expires.replace(|c: char| c.is_ascii_digit(), "0") != "0000-00-00T00:00:00" {
        return Err(line.malformed());
    }
    Ok(PowParams {
        seed: line.bytes(1)?,
        suggested_effort: line.number(2)?,
        expires: expires.to_owned(),
    })
}

fn introduction_point(
    section: &[Item],
    signing_key: &[u8; 32],
    now: u64,
) -> Result<IntroductionPoint, Error> {
    let certified = |name, cert_type| {
        let certificate = Certificate::verify(one(section, name)?.block()?, cert_type, name)?;
        if certificate.signer != *signing_key {
            return Err(Error::Signature(name));
        }
        certificate.check_time(now).map(|()| certificate.certified_key)
    };
    certified("enc-key-cert", CertType::IntroductionEncryption)?;

    let links = one(section, INTRODUCTION_POINT)?;
    Ok(IntroductionPoint {
        link_specifiers: link_specifiers(&links.bytes::<Vec<u8>>(0)?).ok_or(links.malformed())?,
        onion_key: one(section, "onion-key ntor")?.bytes(1)?,
        auth_key: certified("auth-key", CertType::IntroductionAuth)?,
        encryption_key: one(section, "enc-key ntor")?.bytes(1)?,
    })
}

fn link_specifiers(mut bytes: &[u8]) -> Option<Vec<LinkSpecifier>> {
    let [count] = take(&mut bytes)?;
    let specifiers = (0..count).map(|_| {
        let [kind, length] = take(&mut bytes)?;
        Some(LinkSpecifier { kind, bytes: bytes.split_off(..usize::from(length))?.to_vec() })
    });
    specifiers.collect::<Option<_>>().filter(|_| bytes.is_empty())
}

#[cfg(test)]
mod tests;
