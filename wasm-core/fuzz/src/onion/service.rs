//! A service that signs and encrypts whatever it is given, so that input gets past every check.

use ctr::cipher::{KeyIvInit, StreamCipher};
use curve25519_dalek::scalar::{Scalar, clamp_integer};
use data_encoding::{BASE64, BASE64_NOPAD};
use ed25519_dalek::VerifyingKey;
use ed25519_dalek::hazmat::{ExpandedSecretKey, raw_sign};
use postern_onion::{Address, Identity, Period};
use sha3::digest::ExtendableOutput;
use sha3::{Digest, Sha3_256, Shake256};
use std::sync::LazyLock;

pub const PERIOD: Period = Period { number: 20_811, length: Period::PUBLIC_LENGTH };
const REVISION: u64 = 1;
const SECRET: [u8; 32] = [7; 32];
const BASE_POINT: &str = "(15112221349535400772501151409588531511454012693041857206046113283949847762202, \
     46316835694926478169428394003475163141307993866256225615783033603165251855960)";

pub static IDENTITY: LazyLock<Identity> =
    LazyLock::new(|| Identity::from_expanded([SECRET; 2]).unwrap());
pub static ADDRESS: LazyLock<Address> = LazyLock::new(|| IDENTITY.address());
pub static SIGNING: LazyLock<Key> = LazyLock::new(|| Key::new(Scalar::from(9u8)));
pub static BLINDED: LazyLock<Key> = LazyLock::new(|| {
    let factor = Sha3_256::new_with_prefix(b"Derive temporary signing key\0")
        .chain_update(ADDRESS.key())
        .chain_update(BASE_POINT)
        .chain_update(b"key-blind")
        .chain_update([PERIOD.number, PERIOD.length.get().into()].map(u64::to_be_bytes).concat());
    let factor = Scalar::from_bytes_mod_order(clamp_integer(factor.finalize().into()));
    Key::new(Scalar::from_bytes_mod_order(SECRET) * factor)
});

pub struct Key(ExpandedSecretKey, VerifyingKey);

impl Key {
    fn new(scalar: Scalar) -> Self {
        let secret = ExpandedSecretKey { scalar, hash_prefix: SECRET };
        let public = VerifyingKey::from(&secret);
        Self(secret, public)
    }

    pub fn public(&self) -> &[u8] {
        self.1.as_bytes()
    }

    /// `body`, and then the signature on `label` and it.
    pub fn signed(&self, label: &str, body: &[u8]) -> Vec<u8> {
        let message = [label.as_bytes(), body].concat();
        [body, &raw_sign::<sha2::Sha512>(&self.0, &message, &self.1).to_bytes()].concat()
    }

    /// The body of a certificate from this key for [`SIGNING`].
    pub fn cert_body(&self, purpose: u8) -> Vec<u8> {
        [&[1, purpose, 0, 8, 0, 0, 1], SIGNING.public(), &[1, 0, 32, 4, 0], self.public()].concat()
    }
}

pub fn block(label: &str, bytes: &[u8]) -> String {
    let lines: String = bytes.chunks(48).map(|line| BASE64.encode(line) + "\n").collect();
    format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n")
}

pub fn encrypt(label: &str, plain: &[u8]) -> Vec<u8> {
    let (salt, mut keys, mut text) = ([3; 16], [0; 80], plain.to_vec());
    let subcredential = ADDRESS.subcredential(&postern_onion::BlindedKey(BLINDED.1.to_bytes()));
    let seed = [BLINDED.public(), &subcredential, &REVISION.to_be_bytes(), &salt, label.as_bytes()];
    Shake256::digest_xof(seed.concat(), &mut keys);
    let (key, iv, mac_key) = (&keys[..32], &keys[32..48], &keys[48..]);
    ctr::Ctr128BE::<aes::Aes256>::new(key.into(), iv.into()).apply_keystream(&mut text);
    let covered = [&32u64.to_be_bytes(), mac_key, &16u64.to_be_bytes(), &salt, &text].concat();
    [&salt, &text[..], &Sha3_256::digest(covered)].concat()
}

pub fn descriptor(certificate_body: &[u8], outer_layer: &[u8]) -> String {
    let body = format!(
        "hs-descriptor 3\ndescriptor-lifetime 180\ndescriptor-signing-key-cert\n{}\
         revision-counter {REVISION}\nsuperencrypted\n{}",
        block("ED25519 CERT", &BLINDED.signed("", certificate_body)),
        block("MESSAGE", &encrypt("hsdir-superencrypted-data", outer_layer)),
    );
    let signed = SIGNING.signed("Tor onion service descriptor sig v3", body.as_bytes());
    format!("{body}signature {}\n", BASE64_NOPAD.encode(&signed[body.len()..]))
}
