use crate::{NamedError, Service, named};
use postern_onion::{Contents, Error};
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;

/// A descriptor whose signatures hold. Errors are named `Expired`, `NeedsClientKey`,
/// `WrongClientKey` or `Invalid`.
#[wasm_bindgen]
pub struct Descriptor(postern_onion::Descriptor);

#[wasm_bindgen]
impl Descriptor {
    /// Reads and checks the text.
    #[wasm_bindgen(js_name = fromText)]
    pub fn from_text(text: &str, now: f64) -> Result<Self, NamedError> {
        postern_onion::Descriptor::from_text(text, now as u64).map(Self).map_err(to_js)
    }

    /// Reads and checks the packed form.
    #[wasm_bindgen(js_name = fromPacked)]
    pub fn from_packed(packed: &[u8], now: f64) -> Result<Self, NamedError> {
        postern_onion::Descriptor::from_packed(packed, now as u64).map(Self).map_err(to_js)
    }

    /// The text, as the service published it.
    pub fn text(&self) -> String {
        self.0.to_text()
    }

    /// The binary form, without base64.
    pub fn packed(&self) -> Vec<u8> {
        self.0.to_packed()
    }

    /// The key that it is stored under.
    #[wasm_bindgen(js_name = blindedKey)]
    pub fn blinded_key(&self) -> Vec<u8> {
        self.0.blinded_key().0.to_vec()
    }

    /// The revision counter. A higher one replaces a lower.
    pub fn revision(&self) -> u64 {
        self.0.revision()
    }

    /// How long a directory keeps it after its upload.
    #[wasm_bindgen(js_name = lifetimeMinutes)]
    pub fn lifetime_minutes(&self) -> u16 {
        self.0.lifetime_minutes()
    }

    /// When its certificate expires.
    pub fn expires(&self) -> f64 {
        self.0.expires() as f64
    }

    /// Its contents, as JSON with bytes in hexadecimal.
    pub fn open(
        &self,
        service: &Service,
        client_key: Option<Vec<u8>>,
        now: f64,
    ) -> Result<String, NamedError> {
        let client_key = client_key.map(<[u8; 32]>::try_from).transpose();
        let client_key = client_key.map_err(|_| to_js(Error::WrongClientKey))?;
        let contents =
            self.0.open(&service.address, service.period, client_key.as_ref(), now as u64);
        Ok(describe(&contents.map_err(to_js)?).to_string())
    }
}

fn describe(contents: &Contents) -> Value {
    let points = contents.introduction_points.iter().map(|point| {
        let links = point.link_specifiers.iter();
        let links = links.map(|link| json!({ "type": link.kind, "hex": hex::encode(&link.bytes) }));
        json!({
            "links": links.collect::<Value>(),
            "onionKey": hex::encode(point.onion_key),
            "authKey": hex::encode(point.auth_key),
            "encryptionKey": hex::encode(point.encryption_key),
        })
    });
    let pow = contents.pow.as_ref().map(|pow| {
        json!({
            "seed": hex::encode(pow.seed),
            "suggestedEffort": pow.suggested_effort,
            "expires": pow.expires,
        })
    });
    json!({ "introductionPoints": points.collect::<Value>(), "proofOfWork": pow })
}

fn to_js(error: Error) -> NamedError {
    let name = match error {
        Error::Expired => "Expired",
        Error::NeedsClientKey => "NeedsClientKey",
        Error::WrongClientKey => "WrongClientKey",
        _ => "Invalid",
    };
    named(name, error)
}
