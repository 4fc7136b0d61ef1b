//! Encrypted links, by Noise. Without them, an observer could follow a session by its header.

use crate::Error;
use crate::ciphers::{Key, prf, public_key, random, take, x25519};
use crate::route::Id;
use rand_core::CryptoRngCore;
use snow::params::{CipherChoice, DHChoice, HashChoice};
use snow::resolvers::{CryptoResolver, DefaultResolver};
use snow::types::{Cipher, Dh, Hash, Random};
use snow::{Builder, HandshakeState, TransportState};

const PATTERN: &str = "Noise_IK_25519_ChaChaPoly_BLAKE2s";
const PROLOGUE: &[u8] = b"Postern relay link v1";
/// The most that Noise adds to a message here.
const OVERHEAD: usize = 96;

/// The key by which one end of a link is known. A client makes one for each session.
pub struct Identity(pub Key);

impl Identity {
    /// What a list of relays gives.
    pub fn public_key(&self) -> Key {
        public_key(&self.0)
    }

    /// The name that routes use for the holder of a public key.
    pub fn id_of(public: &Key) -> Id {
        prf(public, &[b"Postern relay id v1"])
    }

    /// A secret shared with another relay, by which each can vouch for a handshake before it costs anything.
    pub fn voucher_key(&self, peer: &Key) -> Result<Key, Error> {
        Ok(prf(&x25519(&self.0, peer)?, &[b"Postern relay voucher v1"]))
    }

    /// Starts a link to a relay. The message is for its `accept`.
    pub fn dial(
        &self,
        to: &Key,
        rng: &mut impl CryptoRngCore,
    ) -> Result<(Dialling, Vec<u8>), Error> {
        let mut state = self.builder(rng)?.remote_public_key(to)?.build_initiator()?;
        let hello = written(0, |output| state.write_message(&[], output))?;
        Ok((Dialling(state), hello))
    }

    /// Gives the link, the dialler's public key, and the message for its `finish`.
    pub fn accept(
        &self,
        hello: &[u8],
        rng: &mut impl CryptoRngCore,
    ) -> Result<(Link, Key, Vec<u8>), Error> {
        let mut state = self.builder(rng)?.build_responder()?;
        state.read_message(hello, &mut [])?;
        let welcome = written(0, |output| state.write_message(&[], output))?;
        let dialler = take(&mut state.get_remote_static().ok_or(Error::Malformed)?);
        Ok((Link(state.into_transport_mode()?), dialler, welcome))
    }

    fn builder(&self, rng: &mut impl CryptoRngCore) -> Result<Builder<'_>, snow::Error> {
        let resolver = Box::new(Seeded(random(rng)));
        Builder::with_resolver(PATTERN.parse()?, resolver)
            .prologue(PROLOGUE)?
            .local_private_key(&self.0)
    }
}

/// A link that waits for the relay's answer.
pub struct Dialling(HandshakeState);

impl Dialling {
    /// Fails unless the answer is from the holder of the key that was dialled.
    pub fn finish(mut self, welcome: &[u8]) -> Result<Link, Error> {
        self.0.read_message(welcome, &mut [])?;
        Ok(Link(self.0.into_transport_mode()?))
    }
}

/// Messages open only once, and in the order of their sealing.
pub struct Link(TransportState);

impl Link {
    /// Adds 16 bytes.
    pub fn seal(&mut self, packet: &[u8]) -> Result<Vec<u8>, Error> {
        written(packet.len(), |output| self.0.write_message(packet, output))
    }

    /// The reverse, at the other end.
    pub fn open(&mut self, sealed: &[u8]) -> Result<Vec<u8>, Error> {
        written(sealed.len(), |output| self.0.read_message(sealed, output))
    }
}

fn written(
    input: usize,
    write: impl FnOnce(&mut [u8]) -> Result<usize, snow::Error>,
) -> Result<Vec<u8>, Error> {
    let mut output = vec![0; input + OVERHEAD];
    let length = write(&mut output)?;
    output.truncate(length);
    Ok(output)
}

impl From<snow::Error> for Error {
    fn from(_: snow::Error) -> Self {
        Self::Altered
    }
}

/// Snow's own primitives, with the randomness that we were handed.
struct Seeded(Key);

impl Random for Seeded {
    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), snow::Error> {
        let mut stream = blake3::Hasher::new_keyed(&self.0).finalize_xof();
        stream.fill(&mut self.0);
        stream.fill(bytes);
        Ok(())
    }
}

impl CryptoResolver for Seeded {
    fn resolve_rng(&self) -> Option<Box<dyn Random>> {
        Some(Box::new(Self(self.0)))
    }

    fn resolve_dh(&self, choice: &DHChoice) -> Option<Box<dyn Dh>> {
        DefaultResolver.resolve_dh(choice)
    }

    fn resolve_hash(&self, choice: &HashChoice) -> Option<Box<dyn Hash>> {
        DefaultResolver.resolve_hash(choice)
    }

    fn resolve_cipher(&self, choice: &CipherChoice) -> Option<Box<dyn Cipher>> {
        DefaultResolver.resolve_cipher(choice)
    }
}
