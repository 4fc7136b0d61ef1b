//! A descriptor's two layers of encryption (rend-spec-v3 §2.5). The outer one needs the address.
//! The inner one also needs the descriptor cookie, if the service admits only authorized clients.

use crate::document::{self, Item, all, one};
use crate::primitives::{read, sha3, shake};
use crate::{BlindedKey, Error};
use ctr::cipher::{KeyIvInit, StreamCipher};
use curve25519_dalek::montgomery::MontgomeryPoint;
use subtle::ConstantTimeEq;

const OUTER: &[u8] = b"hsdir-superencrypted-data";
const INNER: &[u8] = b"hsdir-encrypted-data";

type DescriptorCookie = [u8; 16];

pub struct Keys {
    pub blinded_key: BlindedKey,
    pub subcredential: [u8; 32],
    pub revision: u64,
}

impl Keys {
    /// The text of the inner layer.
    pub fn decrypt_both(
        &self,
        ciphertext: &[u8],
        client_key: Option<&[u8; 32]>,
    ) -> Result<String, Error> {
        let outer = self.decrypt(ciphertext, &[], OUTER).ok_or(Error::Undecryptable)?;
        let items = document::parse(&outer, "outer layer")?;
        let inner = one(&items, "encrypted")?.block()?;

        // A public service lists fake clients, so the only test is to decrypt without a cookie.
        if let Some(text) = self.decrypt(inner, &[], INNER) {
            return Ok(text);
        }
        let cookie = self.cookie(&items, client_key.ok_or(Error::NeedsClientKey)?)?;
        self.decrypt(inner, &cookie, INNER).ok_or(Error::Undecryptable)
    }

    /// A layer is salt (16), ciphertext and MAC (32).
    fn decrypt(&self, layer: &[u8], cookie: &[u8], label: &[u8]) -> Option<String> {
        let (salt, rest) = layer.split_first_chunk::<16>()?;
        let (ciphertext, mac) = rest.split_last_chunk::<32>()?;
        let revision = self.revision.to_be_bytes();
        let mut keys =
            shake(&[&self.blinded_key.0, cookie, &self.subcredential, &revision, salt, label]);
        let (key, iv, mac_key) = (read(&mut keys), read(&mut keys), read::<32>(&mut keys));

        let length = |bytes: &[u8]| (bytes.len() as u64).to_be_bytes();
        let expected = sha3(&[&length(&mac_key), &mac_key, &length(salt), salt, ciphertext]);
        if !bool::from(expected.ct_eq(mac)) {
            return None;
        }
        let mut plain = ciphertext.to_vec();
        apply_keystream(key, iv, &mut plain);
        // The text is padded with zeros to hide its length.
        plain.truncate(plain.iter().position(|&byte| byte == 0).unwrap_or(plain.len()));
        String::from_utf8(plain).ok()
    }

    fn cookie(&self, items: &[Item], client_key: &[u8; 32]) -> Result<DescriptorCookie, Error> {
        let ephemeral_key = one(items, "desc-auth-ephemeral-key")?.bytes(0)?;
        let shared = MontgomeryPoint(ephemeral_key).mul_clamped(*client_key);
        let mut keys = shake(&[&self.subcredential, shared.as_bytes()]);
        let (own_id, cookie_key) = (read::<8>(&mut keys), read(&mut keys));

        for client in all(items, "auth-client") {
            if client.bytes::<[u8; 8]>(0)?.ct_eq(&own_id).into() {
                let mut cookie: DescriptorCookie = client.bytes(2)?;
                apply_keystream(cookie_key, client.bytes(1)?, &mut cookie);
                return Ok(cookie);
            }
        }
        Err(Error::WrongClientKey)
    }
}

fn apply_keystream(key: [u8; 32], iv: [u8; 16], bytes: &mut [u8]) {
    ctr::Ctr128BE::<aes::Aes256>::new(&key.into(), &iv.into()).apply_keystream(bytes);
}
