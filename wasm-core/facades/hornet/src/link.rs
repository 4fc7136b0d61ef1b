//! Encrypted links.

use crate::seeded;
use postern_hornet as hornet;
use wasm_bindgen::prelude::*;

/// The name that routes use for the holder of a public key.
#[wasm_bindgen(js_name = idOf)]
pub fn id_of(public: &[u8]) -> Result<Vec<u8>, JsError> {
    Ok(hornet::Identity::id_of(public.try_into()?).into())
}

/// The key by which one end of a link is known.
#[wasm_bindgen]
pub struct Identity(hornet::Identity);

#[wasm_bindgen]
impl Identity {
    /// From 32 secret bytes.
    #[wasm_bindgen(constructor)]
    pub fn new(secret: &[u8]) -> Result<Self, JsError> {
        Ok(Self(hornet::Identity(secret.try_into()?)))
    }

    /// What a list of relays gives.
    #[wasm_bindgen(js_name = publicKey)]
    pub fn public_key(&self) -> Vec<u8> {
        self.0.public_key().into()
    }

    /// A secret shared with another relay.
    #[wasm_bindgen(js_name = voucherKey)]
    pub fn voucher_key(&self, peer: &[u8]) -> Result<Vec<u8>, JsError> {
        Ok(self.0.voucher_key(peer.try_into()?)?.into())
    }

    /// Starts a link to the relay with that public key.
    pub fn dial(&self, to: &[u8], entropy: &[u8]) -> Result<Dialling, JsError> {
        let (dialling, hello) = self.0.dial(to.try_into()?, &mut seeded(entropy)?)?;
        Ok(Dialling(Some(dialling), hello))
    }

    /// Nothing, if the hello is not for this key.
    pub fn accept(&self, hello: &[u8], entropy: &[u8]) -> Result<Option<Link>, JsError> {
        let accepted = self.0.accept(hello, &mut seeded(entropy)?).ok();
        Ok(accepted.map(|(link, dialler, welcome)| Link { link, dialler: dialler.into(), welcome }))
    }
}

/// A link that waits for the relay's answer.
#[wasm_bindgen]
pub struct Dialling(Option<hornet::Dialling>, Vec<u8>);

#[wasm_bindgen]
impl Dialling {
    /// What to send.
    pub fn hello(&self) -> Vec<u8> {
        self.1.clone()
    }

    /// Nothing, unless this is the first answer and is from the relay that was dialled.
    pub fn finish(&mut self, welcome: &[u8]) -> Option<Link> {
        let link = self.0.take()?.finish(welcome).ok()?;
        Some(Link { link, dialler: Vec::new(), welcome: Vec::new() })
    }
}

/// One end of a link.
#[wasm_bindgen(getter_with_clone)]
pub struct Link {
    link: hornet::Link,
    /// At the end that accepted: the other's public key.
    #[wasm_bindgen(readonly)]
    pub dialler: Vec<u8>,
    /// At the end that accepted: what to send first.
    #[wasm_bindgen(readonly)]
    pub welcome: Vec<u8>,
}

#[wasm_bindgen]
impl Link {
    /// What to send for a packet.
    pub fn seal(&mut self, packet: &[u8]) -> Result<Vec<u8>, JsError> {
        Ok(self.link.seal(packet)?)
    }

    /// Nothing, unless it is the other end's next message.
    pub fn open(&mut self, sealed: &[u8]) -> Option<Vec<u8>> {
        self.link.open(sealed).ok()
    }
}
