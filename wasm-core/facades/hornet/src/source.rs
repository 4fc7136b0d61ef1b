//! The two ends of a session.

use crate::seeded;
use postern_hornet::{self as hornet, Address, Error, Expiry, Hop};
use wasm_bindgen::prelude::*;

/// When a session that starts now ends.
#[wasm_bindgen(js_name = expiryAt)]
pub fn expiry_at(now: u32) -> u32 {
    Expiry::starting(now).seconds()
}

/// A set-up that is waiting for its reply.
#[wasm_bindgen]
pub struct Setup(hornet::Setup, Vec<u8>);

#[wasm_bindgen]
impl Setup {
    /// A path is an id and a set-up key for each relay. `source` is the id of our end of the link.
    #[wasm_bindgen(constructor)]
    pub fn new(
        out: &[u8],
        back: &[u8],
        source: &[u8],
        now: u32,
        entropy: &[u8],
    ) -> Result<Self, JsError> {
        let (expiry, rng) = (Expiry::starting(now), &mut seeded(entropy)?);
        let (setup, packet) =
            hornet::Setup::new(&path(out)?, &path(back)?, source.try_into()?, expiry, rng)?;
        Ok(Self(setup, packet.into()))
    }

    /// The bytes to send.
    pub fn packet(&self) -> Vec<u8> {
        self.1.clone()
    }

    /// Completes the session. Returns nothing if the packet is not this set-up's reply.
    pub fn finish(&self, packet: &[u8], entropy: &[u8]) -> Result<Option<Session>, JsError> {
        Ok(self.0.finish(packet.try_into()?, &mut seeded(entropy)?).ok().map(Session))
    }
}

fn path(bytes: &[u8]) -> Result<Vec<Hop>, JsError> {
    let (hops, []) = bytes.as_chunks::<44>() else { return Err(Error::PathLength.into()) };
    hops.iter()
        .map(|hop| Ok(Hop { id: hop[..12].try_into()?, key: hop[12..].try_into()? }))
        .collect()
}

/// All the state of a session.
#[wasm_bindgen]
pub struct Session(hornet::Session);

#[wasm_bindgen]
impl Session {
    /// The reply address of this session.
    pub fn address(&self) -> Vec<u8> {
        self.0.address().0.into()
    }

    /// The channel to the last relay of the forward path.
    pub fn channel(&self) -> Channel {
        Channel(self.0.channel())
    }

    /// Builds a packet for the last relay. With `nested`, that relay sends it on to that address.
    pub fn send(
        &self,
        payload: &[u8],
        nested: Option<Vec<u8>>,
        entropy: &[u8],
    ) -> Result<Vec<u8>, JsError> {
        let nested = nested.as_deref().map(TryInto::try_into).transpose()?.map(Address);
        Ok(self.0.send(payload.try_into()?, nested.as_ref(), &mut seeded(entropy)?).into())
    }

    /// The payload of a packet that came back.
    pub fn receive(&self, packet: &[u8]) -> Result<Vec<u8>, JsError> {
        Ok(self.0.receive(packet.try_into()?).into())
    }
}

/// Encryption from end to end.
#[wasm_bindgen]
pub struct Channel(pub(crate) hornet::Channel);

#[wasm_bindgen]
impl Channel {
    /// Opens a channel to a [`Callee`]'s public key.
    pub fn call(callee: &[u8], entropy: &[u8]) -> Result<Self, JsError> {
        Ok(Self(hornet::Channel::call(callee.try_into()?, &mut seeded(entropy)?)?))
    }

    /// A public identifier, which is the same at both ends.
    pub fn id(&self) -> Vec<u8> {
        self.0.id().into()
    }

    /// Encrypts a message into a payload.
    pub fn seal(&self, message: &[u8], entropy: &[u8]) -> Result<Vec<u8>, JsError> {
        Ok(self.0.seal(message, &mut seeded(entropy)?)?.into())
    }

    /// The message with its padding, or nothing if the other end did not seal it.
    pub fn open(&self, payload: &[u8]) -> Option<Vec<u8>> {
        self.0.open(payload.try_into().ok()?).ok().map(Vec::from)
    }
}

/// The hidden end of a channel, which callers reach through a rendezvous.
#[wasm_bindgen]
pub struct Callee(hornet::Callee);

#[wasm_bindgen]
impl Callee {
    /// Generates a key pair.
    #[wasm_bindgen(constructor)]
    pub fn new(entropy: &[u8]) -> Result<Self, JsError> {
        Ok(Self(hornet::Callee::new(&mut seeded(entropy)?)))
    }

    /// The key that callers pass to [`Channel::call`].
    #[wasm_bindgen(js_name = publicKey)]
    pub fn public_key(&self) -> Vec<u8> {
        self.0.public_key().into()
    }

    /// The caller's public key, not yet authenticated.
    pub fn caller(&self, payload: &[u8]) -> Result<Vec<u8>, JsError> {
        Ok(self.0.caller(payload.try_into()?).into())
    }

    /// The channel to `caller`, or nothing if the key is invalid.
    pub fn answer(&self, caller: &[u8]) -> Option<Channel> {
        self.0.answer(caller.try_into().ok()?).ok().map(Channel)
    }
}
