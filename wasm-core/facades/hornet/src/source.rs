//! The two ends of a session.

use crate::seeded;
use postern_hornet::{self as hornet, Address, Error, Expiry, Hop};
use wasm_bindgen::prelude::*;

/// When a session that starts now ends.
#[wasm_bindgen(js_name = expiryAt)]
pub fn expiry_at(now: u32) -> u32 {
    Expiry::starting(now).seconds()
}

/// A set-up that is on its way.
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

    /// What to send.
    pub fn packet(&self) -> Vec<u8> {
        self.1.clone()
    }

    /// Nothing, if the packet is not this set-up's answer.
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
    /// Where answers go.
    pub fn address(&self) -> Vec<u8> {
        self.0.address().0.into()
    }

    /// For the last relay of the path out.
    pub fn channel(&self) -> Channel {
        Channel(self.0.channel())
    }

    /// With `nested`, that relay is to send the payload on to this address.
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
    /// To the holder of a [`Callee`]'s key.
    pub fn call(callee: &[u8], entropy: &[u8]) -> Result<Self, JsError> {
        Ok(Self(hornet::Channel::call(callee.try_into()?, &mut seeded(entropy)?)?))
    }

    /// The same at both ends.
    pub fn id(&self) -> Vec<u8> {
        self.0.id().into()
    }

    /// A payload.
    pub fn seal(&self, message: &[u8], entropy: &[u8]) -> Result<Vec<u8>, JsError> {
        Ok(self.0.seal(message, &mut seeded(entropy)?)?.into())
    }

    /// The message with its padding, or nothing if the other end did not seal it.
    pub fn open(&self, payload: &[u8]) -> Option<Vec<u8>> {
        self.0.open(payload.try_into().ok()?).ok().map(Vec::from)
    }
}

/// The end that hides behind a rendezvous.
#[wasm_bindgen]
pub struct Callee(hornet::Callee);

#[wasm_bindgen]
impl Callee {
    /// With a fresh key.
    #[wasm_bindgen(constructor)]
    pub fn new(entropy: &[u8]) -> Result<Self, JsError> {
        Ok(Self(hornet::Callee::new(&mut seeded(entropy)?)))
    }

    /// What callers need.
    #[wasm_bindgen(js_name = publicKey)]
    pub fn public_key(&self) -> Vec<u8> {
        self.0.public_key().into()
    }

    /// Whose call a payload claims to be part of.
    pub fn caller(&self, payload: &[u8]) -> Result<Vec<u8>, JsError> {
        Ok(self.0.caller(payload.try_into()?).into())
    }

    /// Our end of that call, or nothing if the key is invalid.
    pub fn answer(&self, caller: &[u8]) -> Option<Channel> {
        self.0.answer(caller.try_into().ok()?).ok().map(Channel)
    }
}
