//! End-to-end encryption of payloads, inside the onion layers.

use crate::Error;
use crate::ciphers::{Key, MAC_BYTES, prf, public_key, random, take, x25519, xor};
use crate::packet::{PAYLOAD_BYTES, Payload};
use chacha20poly1305::{AeadInOut, KeyInit, XChaCha20Poly1305};
use rand_core::CryptoRngCore;

const NONCE_BYTES: usize = 24;
/// The cleartext before a message: a nonce, and the caller's masked public key.
const PREFIX_BYTES: usize = NONCE_BYTES + size_of::<Key>();
/// The length of the message in a payload.
pub const MESSAGE_BYTES: usize = PAYLOAD_BYTES - PREFIX_BYTES - MAC_BYTES;

/// The keys of one end of a channel. Nonces are random, so a restart cannot repeat one.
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
        let (id, forward, backward) = (take(bytes), take(bytes), take(bytes));
        let (sending, receiving) =
            if is_source { (forward, backward) } else { (backward, forward) };
        Self { id, sending, receiving, call: None }
    }

    /// Opens a channel to the public key `callee`. The rendezvous between them cannot read it.
    pub fn call(callee: &Key, rng: &mut impl CryptoRngCore) -> Result<Self, Error> {
        let secret = random(rng);
        let caller = public_key(&secret);
        let root = call_root(&x25519(&secret, callee)?, &caller, callee);
        Ok(Self { call: Some((caller, *callee)), ..Self::new(&root, true) })
    }

    /// A public identifier, which is the same at both ends.
    pub fn id(&self) -> [u8; 16] {
        self.id
    }

    /// Pads `message` with zeros and encrypts it.
    pub fn seal(&self, message: &[u8], rng: &mut impl CryptoRngCore) -> Result<Payload, Error> {
        let mut payload = [0; PAYLOAD_BYTES];
        let (prefix, rest) = payload.split_at_mut(PREFIX_BYTES);
        let (text, tag) = rest.split_at_mut(MESSAGE_BYTES);
        text.get_mut(..message.len()).ok_or(Error::Malformed)?.copy_from_slice(message);
        rng.fill_bytes(prefix);
        let nonce = take(&mut &*prefix);
        if let Some((caller, callee)) = &self.call {
            prefix[NONCE_BYTES..].copy_from_slice(&masked(*caller, callee, &nonce));
        }
        let cipher = XChaCha20Poly1305::new(&self.sending.into());
        let sealed = cipher.encrypt_inout_detached(&nonce.into(), prefix, text.into());
        tag.copy_from_slice(&sealed.map_err(|_| Error::Malformed)?);
        Ok(payload)
    }

    /// Decrypts a payload. The padding is not removed.
    pub fn open(&self, payload: &Payload) -> Result<[u8; MESSAGE_BYTES], Error> {
        let (prefix, mut rest) = payload.split_at(PREFIX_BYTES);
        let nonce: [u8; NONCE_BYTES] = take(&mut &*prefix);
        let (mut text, tag): (_, [u8; MAC_BYTES]) = (take(&mut rest), take(&mut rest));
        XChaCha20Poly1305::new(&self.receiving.into())
            .decrypt_inout_detached(&nonce.into(), prefix, (&mut text[..]).into(), &tag.into())
            .map_err(|_| Error::Altered)?;
        Ok(text)
    }
}

/// The hidden end of a channel, which callers reach through a rendezvous.
pub struct Callee {
    secret: Key,
    public: Key,
}

impl Callee {
    /// Generates a key pair.
    pub fn new(rng: &mut impl CryptoRngCore) -> Self {
        let secret = random(rng);
        Self { secret, public: public_key(&secret) }
    }

    /// The key that callers pass to [`Channel::call`].
    pub fn public_key(&self) -> Key {
        self.public
    }

    /// The caller's public key, not yet authenticated. Much cheaper than `answer`.
    pub fn caller(&self, payload: &Payload) -> Key {
        let prefix = &mut &payload[..];
        let nonce = take(prefix);
        masked(take(prefix), &self.public, &nonce)
    }

    /// Derives the channel to `caller`, by X25519.
    pub fn answer(&self, caller: &Key) -> Result<Channel, Error> {
        let root = call_root(&x25519(&self.secret, caller)?, caller, &self.public);
        Ok(Channel::new(&root, false))
    }
}

fn call_root(shared: &Key, caller: &Key, callee: &Key) -> Key {
    prf(shared, &[b"Postern relay call v1", caller, callee])
}

/// The relay after a rendezvous sees this field, and a constant key would link the packets.
fn masked(mut caller: Key, callee: &Key, nonce: &[u8; NONCE_BYTES]) -> Key {
    xor(&mut caller, &prf::<32>(callee, &[b"Postern relay caller v1", nonce]));
    caller
}
