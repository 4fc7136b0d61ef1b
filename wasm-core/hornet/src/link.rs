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

/// The static secret key of one end of a link. A client makes one for each session.
pub struct Identity(pub Key);

impl Identity {
    /// The static public key, as published in the list of relays.
    pub fn public_key(&self) -> Key {
        public_key(&self.0)
    }

    /// The name that routes use for the holder of a public key.
    pub fn id_of(public: &Key) -> Id {
        prf(public, &[b"Postern relay id v1"])
    }

    /// A MAC key shared with another relay, to authenticate a handshake before any work on it.
    pub fn peer_mac_key(&self, peer: &Key) -> Result<Key, Error> {
        Ok(prf(&x25519(&self.0, peer)?, &[b"Postern relay voucher v1"]))
    }

    /// Starts a handshake as the initiator. The message is for the relay's `accept`.
    pub fn dial(
        &self,
        to: &Key,
        rng: &mut impl CryptoRngCore,
    ) -> Result<(Handshake, Vec<u8>), Error> {
        let mut state = self.builder(rng)?.remote_public_key(to)?.build_initiator()?;
        let hello = write_to_vec(0, |output| state.write_message(&[], output))?;
        Ok((Handshake(state), hello))
    }

    /// Responds to a handshake. Returns the link, the initiator's key and the response to send.
    pub fn accept(
        &self,
        hello: &[u8],
        rng: &mut impl CryptoRngCore,
    ) -> Result<(Link, Key, Vec<u8>), Error> {
        let mut state = self.builder(rng)?.build_responder()?;
        state.read_message(hello, &mut [])?;
        let response = write_to_vec(0, |output| state.write_message(&[], output))?;
        let initiator = take(&mut state.get_remote_static().ok_or(Error::Malformed)?);
        Ok((Link(state.into_transport_mode()?), initiator, response))
    }

    fn builder(&self, rng: &mut impl CryptoRngCore) -> Result<Builder<'_>, snow::Error> {
        let resolver = Box::new(SeededResolver(random(rng)));
        Builder::with_resolver(PATTERN.parse()?, resolver)
            .prologue(PROLOGUE)?
            .local_private_key(&self.0)
    }
}

/// A handshake that is waiting for the relay's response.
pub struct Handshake(HandshakeState);

impl Handshake {
    /// Fails unless the response is from the holder of the key that was dialled.
    pub fn finish(mut self, response: &[u8]) -> Result<Link, Error> {
        self.0.read_message(response, &mut [])?;
        Ok(Link(self.0.into_transport_mode()?))
    }
}

/// A Noise transport. Each message decrypts only once, and only in the order of sending.
pub struct Link(TransportState);

impl Link {
    /// Encrypts a packet, which adds a tag of 16 bytes.
    pub fn seal(&mut self, packet: &[u8]) -> Result<Vec<u8>, Error> {
        write_to_vec(packet.len(), |output| self.0.write_message(packet, output))
    }

    /// Decrypts the peer's next message.
    pub fn open(&mut self, sealed: &[u8]) -> Result<Vec<u8>, Error> {
        write_to_vec(sealed.len(), |output| self.0.read_message(sealed, output))
    }
}

fn write_to_vec(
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

/// Snow's default primitives, with a random generator that the caller seeds.
struct SeededResolver(Key);

impl Random for SeededResolver {
    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), snow::Error> {
        let mut stream = blake3::Hasher::new_keyed(&self.0).finalize_xof();
        stream.fill(&mut self.0);
        stream.fill(bytes);
        Ok(())
    }
}

impl CryptoResolver for SeededResolver {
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
