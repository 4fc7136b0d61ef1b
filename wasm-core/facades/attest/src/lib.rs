//! Checks an enclave's quote and encrypts to it, for JavaScript.

use dcap_qvl::quote::Report;
use dcap_qvl::verify::QuoteVerifier;
use postern_enclave::Purpose;
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::SeedableRng;
use wasm_bindgen::prelude::*;

/// The contents of a verified quote. The caller decides whether to accept them.
#[wasm_bindgen(getter_with_clone)]
pub struct Claims {
    /// MRENCLAVE.
    pub measurement: Vec<u8>,
    /// The 64 bytes that the enclave chose.
    #[wasm_bindgen(js_name = reportData)]
    pub report_data: Vec<u8>,
    /// The platform's TCB status, as Intel names it.
    pub status: String,
}

/// Checks an SGX quote against Intel's root, or against `root` in DER. A debug enclave fails.
#[wasm_bindgen(js_name = verifyQuote)]
pub fn verify_quote(
    quote: &[u8],
    collateral: &str,
    root: Option<Vec<u8>>,
    now: f64,
) -> Result<Claims, JsError> {
    let collateral = serde_json::from_str(collateral)
        .map_err(|_| JsError::new("the collateral is missing or malformed"))?;
    let verifier = root.map_or_else(QuoteVerifier::new_prod, QuoteVerifier::new);
    let verified = verifier
        .verify(quote, &collateral, now as u64)
        .map_err(|error| JsError::new(&format!("{error:#}")))?;
    let Report::SgxEnclave(report) = verified.report else {
        return Err(JsError::new("the quote is not from SGX"));
    };
    Ok(Claims {
        measurement: report.mr_enclave.to_vec(),
        report_data: report.report_data.to_vec(),
        status: verified.status,
    })
}

/// The SGX report data that binds `key` and `epoch` to a quote.
#[wasm_bindgen]
pub fn binding(key: &[u8], epoch: u32) -> Result<Vec<u8>, JsError> {
    Ok(postern_enclave::report_data(key.try_into()?, epoch).to_vec())
}

/// One request, and the key to its reply.
#[wasm_bindgen]
pub struct Envelope(postern_enclave::Envelope);

#[wasm_bindgen]
impl Envelope {
    /// `purpose` is `lookup`, `upload` or `share`. `entropy` is 32 fresh bytes from the system.
    #[wasm_bindgen(constructor)]
    pub fn new(
        key: &[u8],
        epoch: u32,
        purpose: &str,
        message: &[u8],
        entropy: &[u8],
    ) -> Result<Self, JsError> {
        let purpose = match purpose {
            "lookup" => Purpose::Lookup,
            "upload" => Purpose::Upload,
            "share" => Purpose::Share,
            _ => return Err(JsError::new("there is no such purpose")),
        };
        let mut rng = ChaCha20Rng::from_seed(entropy.try_into()?);
        Ok(Self(postern_enclave::Envelope::seal(
            key.try_into()?,
            epoch,
            purpose,
            message,
            &mut rng,
        )?))
    }

    /// The bytes to send.
    pub fn request(&self) -> Vec<u8> {
        self.0.request.clone()
    }

    /// Decrypts `reply`. Returns nothing unless it is the enclave's reply to this request.
    pub fn open(&self, reply: &[u8]) -> Option<Vec<u8>> {
        self.0.open(reply).ok()
    }
}
