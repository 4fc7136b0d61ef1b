use crate::{NamedError, Service, named, period};
use postern_onion::{CommitmentsError, Signer};
use wasm_bindgen::prelude::*;

/// Key commitments whose signatures hold. Errors are named `Expired` or `Invalid`.
#[wasm_bindgen]
pub struct Commitments(postern_onion::Commitments);

#[wasm_bindgen]
impl Commitments {
    /// Reads and checks a list.
    #[wasm_bindgen(constructor)]
    pub fn new(bytes: &[u8], now: f64) -> Result<Self, NamedError> {
        postern_onion::Commitments::from_bytes(bytes, now as u64).map(Self).map_err(to_js)
    }

    /// A list of `entries`, 64 bytes each, signed with what [`Identity::certify`] gave.
    pub fn sign(service: &Service, signer: &[u8], entries: &[u8]) -> Result<Vec<u8>, JsError> {
        let (entries, []) = entries.as_chunks() else { Err(CommitmentsError::Malformed)? };
        let Service { address, period } = service;
        Ok(Signer::from_bytes(signer, address, *period)?.sign(address, *period, entries)?)
    }

    /// The key that the list is stored under.
    #[wasm_bindgen(js_name = blindedKey)]
    pub fn blinded_key(&self) -> Vec<u8> {
        self.0.blinded_key().0.to_vec()
    }

    /// When the list expires.
    pub fn expires(&self) -> f64 {
        self.0.expires() as f64
    }

    /// Whether it may take the place of `earlier`.
    #[wasm_bindgen(js_name = continues)]
    pub fn extends(&self, earlier: &Self) -> bool {
        self.0.extends(&earlier.0)
    }

    /// Decrypts the entries, and returns them concatenated.
    pub fn open(&self, service: &Service) -> Result<Vec<u8>, NamedError> {
        Ok(self.0.open(&service.address, service.period).map_err(to_js)?.concat())
    }
}

/// The key that owns an address. It cannot be read back out.
#[wasm_bindgen]
pub struct Identity(postern_onion::Identity);

#[wasm_bindgen]
impl Identity {
    /// From the 64 bytes that tor stores.
    #[wasm_bindgen(constructor)]
    pub fn new(expanded: &[u8]) -> Result<Self, JsError> {
        let (&[scalar, prefix], []) = expanded.as_chunks() else {
            return Err(JsError::new("an identity key has 64 bytes"));
        };
        Ok(Self(postern_onion::Identity::from_expanded([scalar, prefix])?))
    }

    /// The address that it owns.
    pub fn address(&self) -> String {
        self.0.address().to_string()
    }

    /// The secret that signs one period's commitments.
    pub fn certify(&self, number: f64, minutes: u32) -> Result<Vec<u8>, JsError> {
        Ok(self.0.certify(period(number, minutes)?).to_bytes())
    }
}

fn to_js(error: CommitmentsError) -> NamedError {
    named(if error == CommitmentsError::Expired { "Expired" } else { "Invalid" }, error)
}
