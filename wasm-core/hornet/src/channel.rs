//! Encryption from end to end, inside the onion's layers.

use crate::Error;
use crate::ciphers::{Key, MAC_BYTES, prf, public_key, random, take, x25519, xor};
use crate::packet::{PAYLOAD_BYTES, Payload};
use chacha20poly1305::{AeadInOut, KeyInit, XChaCha20Poly1305};
use rand_core::CryptoRngCore;

const NONCE_BYTES: usize = 24;
/// A nonce, and room for a caller's key.
const FRONT_BYTES: usize = NONCE_BYTES + size_of::<Key>();
/// What a payload holds.
pub const MESSAGE_BYTES: usize = PAYLOAD_BYTES - FRONT_BYTES - MAC_BYTES;

/// One end's keys. Nonces are random, so an end that restarts repeats none.
pub struct Channel {
    id: [u8; 16],
    sending: Key,
    receiving: Key,
    /// In a call to a [`Callee`]: our public key, and theirs.
    call: Option<(Key, Key)>,
}

impl Channel {
    pub(crate) fn new(root: &Key, is_source: bool) -> Self {
        let bytes = &mut &prf::<80>(root, &[b"Postern relay channel v1"])[..];
        let (id, out, back) = (take(bytes), take(bytes), take(bytes));
        let (sending, receiving) = if is_source { (out, back) } else { (back, out) };
        Self { id, sending, receiving, call: None }
    }

    /// To the holder of `callee`, past a rendezvous that cannot read along.
    pub fn call(callee: &Key, rng: &mut impl CryptoRngCore) -> Result<Self, Error> {
        let secret = random(rng);
        let caller = public_key(&secret);
        let root = call_root(&x25519(&secret, callee)?, &caller, callee);
        Ok(Self { call: Some((caller, *callee)), ..Self::new(&root, true) })
    }

    /// The same at both ends, and no secret.
    pub fn id(&self) -> [u8; 16] {
        self.id
    }

    /// Pads `message` with zeros.
    pub fn seal(&self, message: &[u8], rng: &mut impl CryptoRngCore) -> Result<Payload, Error> {
        let mut payload = [0; PAYLOAD_BYTES];
        let (front, rest) = payload.split_at_mut(FRONT_BYTES);
        let (text, tag) = rest.split_at_mut(MESSAGE_BYTES);
        text.get_mut(..message.len()).ok_or(Error::Malformed)?.copy_from_slice(message);
        rng.fill_bytes(front);
        let nonce = take(&mut &*front);
        if let Some((caller, callee)) = &self.call {
            front[NONCE_BYTES..].copy_from_slice(&masked(*caller, callee, &nonce));
        }
        let cipher = XChaCha20Poly1305::new(&self.sending.into());
        let sealed = cipher.encrypt_inout_detached(&nonce.into(), front, text.into());
        tag.copy_from_slice(&sealed.map_err(|_| Error::Malformed)?);
        Ok(payload)
    }

    /// The message with its padding.
    pub fn open(&self, payload: &Payload) -> Result<[u8; MESSAGE_BYTES], Error> {
        let (front, mut rest) = payload.split_at(FRONT_BYTES);
        let nonce: [u8; NONCE_BYTES] = take(&mut &*front);
        let (mut text, tag): (_, [u8; MAC_BYTES]) = (take(&mut rest), take(&mut rest));
        XChaCha20Poly1305::new(&self.receiving.into())
            .decrypt_inout_detached(&nonce.into(), front, (&mut text[..]).into(), &tag.into())
            .map_err(|_| Error::Altered)?;
        Ok(text)
    }
}

/// The end that hides behind a rendezvous.
pub struct Callee {
    secret: Key,
    public: Key,
}

impl Callee {
    /// With a fresh key.
    pub fn new(rng: &mut impl CryptoRngCore) -> Self {
        let secret = random(rng);
        Self { secret, public: public_key(&secret) }
    }

    /// What callers need.
    pub fn public_key(&self) -> Key {
        self.public
    }

    /// Whose call a payload claims to be part of. This is cheap, where `answer` is not.
    pub fn caller(&self, payload: &Payload) -> Key {
        let front = &mut &payload[..];
        let nonce = take(front);
        masked(take(front), &self.public, &nonce)
    }

    /// Our end of that call.
    pub fn answer(&self, caller: &Key) -> Result<Channel, Error> {
        let root = call_root(&x25519(&self.secret, caller)?, caller, &self.public);
        Ok(Channel::new(&root, false))
    }
}

fn call_root(shared: &Key, caller: &Key, callee: &Key) -> Key {
    prf(shared, &[b"Postern relay call v1", caller, callee])
}

/// The relay after a rendezvous sees the payload bare, and should find no pattern in it.
fn masked(mut caller: Key, callee: &Key, nonce: &[u8; NONCE_BYTES]) -> Key {
    xor(&mut caller, &prf::<32>(callee, &[b"Postern relay caller v1", nonce]));
    caller
}
