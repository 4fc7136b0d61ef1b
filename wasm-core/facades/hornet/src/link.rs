//! Encrypted links.

use crate::seeded;
use postern_hornet as hornet;
use wasm_bindgen::prelude::*;

/// The name that routes use for the holder of a public key.
#[wasm_bindgen(js_name = idOf)]
pub fn id_of(public: &[u8]) -> Result<Vec<u8>, JsError> {
    Ok(hornet::Identity::id_of(public.try_into()?).into())
}

/// The static key pair of one end of a link.
#[wasm_bindgen]
pub struct Identity(hornet::Identity);

#[wasm_bindgen]
impl Identity {
    /// From 32 secret bytes.
    #[wasm_bindgen(constructor)]
    pub fn new(secret: &[u8]) -> Result<Self, JsError> {
        Ok(Self(hornet::Identity(secret.try_into()?)))
    }

    /// The static public key, as published in the list of relays.
    #[wasm_bindgen(js_name = publicKey)]
    pub fn public_key(&self) -> Vec<u8> {
        self.0.public_key().into()
    }

    /// A MAC key shared with another relay, which authenticates handshakes between the two.
    #[wasm_bindgen(js_name = voucherKey)]
    pub fn voucher_key(&self, peer: &[u8]) -> Result<Vec<u8>, JsError> {
        Ok(self.0.peer_mac_key(peer.try_into()?)?.into())
    }

    /// Starts a link to the relay with that public key.
    pub fn dial(&self, to: &[u8], entropy: &[u8]) -> Result<Dialling, JsError> {
        let (dialling, hello) = self.0.dial(to.try_into()?, &mut seeded(entropy)?)?;
        Ok(Dialling(Some(dialling), hello))
    }

    /// Responds to a handshake. Returns nothing if `hello` is not for this key.
    pub fn accept(&self, hello: &[u8], entropy: &[u8]) -> Result<Option<Link>, JsError> {
        let accepted = self.0.accept(hello, &mut seeded(entropy)?).ok();
        Ok(accepted.map(|(link, dialler, welcome)| Link { link, dialler: dialler.into(), welcome }))
    }
}

/// A handshake that is waiting for the relay's response.
#[wasm_bindgen]
pub struct Dialling(Option<hornet::Handshake>, Vec<u8>);

#[wasm_bindgen]
impl Dialling {
    /// The bytes to send.
    pub fn hello(&self) -> Vec<u8> {
        self.1.clone()
    }

    /// Completes the handshake, once. Returns nothing unless the dialled relay sent `welcome`.
    pub fn finish(&mut self, welcome: &[u8]) -> Option<Link> {
        let link = self.0.take()?.finish(welcome).ok()?;
        Some(Link { link, dialler: Vec::new(), welcome: Vec::new() })
    }
}

/// One end of a link.
#[wasm_bindgen(getter_with_clone)]
pub struct Link {
    link: hornet::Link,
    /// For the responder: the initiator's public key.
    #[wasm_bindgen(readonly)]
    pub dialler: Vec<u8>,
    /// For the responder: the handshake response to send.
    #[wasm_bindgen(readonly)]
    pub welcome: Vec<u8>,
}

#[wasm_bindgen]
impl Link {
    /// Encrypts a packet.
    pub fn seal(&mut self, packet: &[u8]) -> Result<Vec<u8>, JsError> {
        Ok(self.link.seal(packet)?)
    }

    /// Decrypts the peer's next message. Returns nothing for any other bytes.
    pub fn open(&mut self, sealed: &[u8]) -> Option<Vec<u8>> {
        self.link.open(sealed).ok()
    }
}
