//! One request and its reply, by HPKE (RFC 9180) to a key that never leaves the enclave.

use crate::cipher::Cipher;
use crate::{Error, take};
use hpke::aead::ChaCha20Poly1305;
use hpke::kdf::HkdfSha256;
use hpke::kem::X25519HkdfSha256 as X25519;
use hpke::{Deserializable, HpkeError, Kem, OpModeR, OpModeS, Serializable};
use rand_core::CryptoRngCore;
use sha2::{Digest, Sha512};
use std::collections::VecDeque;

const LABEL: &[u8] = b"Postern enclave v1\0";
const REPLY_LABEL: &[u8] = b"reply";
/// The current epoch's key, and the previous one for requests that are in flight.
const KEYS_KEPT: usize = 2;

/// What a request is for. It is in HPKE's `info`, so a host cannot pass it to another call.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    /// A blinded key to look up.
    Lookup = 1,
    /// A descriptor or key commitments.
    Upload = 2,
    /// One server's query in a ring.
    Share = 3,
}

/// The SGX report data that binds `key` and `epoch` to a quote.
pub fn report_data(key: &[u8; 32], epoch: u32) -> [u8; 64] {
    Sha512::digest([LABEL, key, &epoch.to_be_bytes()].concat()).into()
}

/// An encrypted request, and the key that decrypts its reply.
pub struct Envelope {
    /// What to send: the epoch (4 bytes), the encapsulated key (32), the ciphertext and its tag (16).
    pub request: Vec<u8>,
    reply: Cipher,
}

impl Envelope {
    /// Encrypts `message` to the enclave's `key`.
    pub fn seal(
        key: &[u8; 32],
        epoch: u32,
        purpose: Purpose,
        message: &[u8],
        rng: &mut impl CryptoRngCore,
    ) -> Result<Self, Error> {
        let key = Deserializable::from_bytes(key)?;
        let (encapsulated, mut context) = hpke::setup_sender::<
            ChaCha20Poly1305,
            HkdfSha256,
            X25519,
            _,
        >(&OpModeS::Base, &key, &info(purpose), rng)?;
        let mut reply_key = [0; 32];
        context.export(REPLY_LABEL, &mut reply_key)?;
        let sealed = context.seal(message, &[])?;
        let request = [&epoch.to_be_bytes()[..], &encapsulated.to_bytes(), &sealed].concat();
        Ok(Self { request, reply: Cipher::new(reply_key) })
    }

    /// Decrypts the reply, which also proves that the enclave wrote it.
    pub fn open(&self, reply: &[u8]) -> Result<Vec<u8>, Error> {
        self.reply.open(reply, &[]).ok_or(Error::Undecryptable)
    }
}

struct EpochKey {
    epoch: u32,
    secret: <X25519 as Kem>::PrivateKey,
    public: [u8; 32],
}

/// The enclave's HPKE keys. They are random and never sealed, so a dropped key is gone for good.
#[derive(Default)]
pub struct EpochKeys(VecDeque<EpochKey>);

impl EpochKeys {
    pub fn public(&mut self, epoch: u32, rng: &mut impl CryptoRngCore) -> [u8; 32] {
        if let Some(known) = self.of(epoch) {
            return known.public;
        }
        let (secret, public) = X25519::gen_keypair(rng);
        self.0.truncate(KEYS_KEPT - 1);
        self.0.push_front(EpochKey { epoch, secret, public: public.to_bytes().into() });
        self.0[0].public
    }

    /// Decrypts a request. Returns the message, and the cipher for its reply.
    pub fn open(&self, purpose: Purpose, mut request: &[u8]) -> Result<(Vec<u8>, Cipher), Error> {
        let epoch = take(&mut request).ok().map(u32::from_be_bytes);
        let key = epoch.and_then(|epoch| self.of(epoch)).ok_or(Error::Undecryptable)?;
        let (encapsulated, sealed) = request.split_at_checked(32).ok_or(Error::Undecryptable)?;
        let mut context = hpke::setup_receiver::<ChaCha20Poly1305, HkdfSha256, X25519>(
            &OpModeR::Base,
            &key.secret,
            &Deserializable::from_bytes(encapsulated)?,
            &info(purpose),
        )?;
        let mut reply_key = [0; 32];
        context.export(REPLY_LABEL, &mut reply_key)?;
        Ok((context.open(sealed, &[])?, Cipher::new(reply_key)))
    }

    fn of(&self, epoch: u32) -> Option<&EpochKey> {
        self.0.iter().find(|key| key.epoch == epoch)
    }
}

fn info(purpose: Purpose) -> Vec<u8> {
    [LABEL, &[purpose as u8]].concat()
}

impl From<HpkeError> for Error {
    fn from(_: HpkeError) -> Self {
        Self::Undecryptable
    }
}
