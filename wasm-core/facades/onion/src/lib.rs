//! Onion addresses, descriptors and key commitments for JavaScript. Times are Unix seconds.

mod commitments;
mod descriptor;

use postern_onion::{Address, Period};
use std::num::NonZeroU32;
use wasm_bindgen::prelude::*;

/// The canonical form of an address, from any way in which people paste it.
#[wasm_bindgen(js_name = parseAddress)]
pub fn parse_address(pasted: &str) -> Result<String, JsError> {
    Ok(pasted.parse::<Address>()?.to_string())
}

/// The number of the period that is in force at `time`.
#[wasm_bindgen(js_name = periodAt)]
pub fn period_at(time: f64, minutes: u32) -> Result<f64, JsError> {
    Ok(Period::at(time as u64, minutes.try_into()?).number as f64)
}

/// When a period begins.
#[wasm_bindgen(js_name = periodStart)]
pub fn period_start(number: f64, minutes: u32) -> Result<f64, JsError> {
    Ok(period(number, minutes)?.start() as f64)
}

/// One address in one period.
#[wasm_bindgen]
pub struct Service {
    address: Address,
    period: Period,
}

#[wasm_bindgen]
impl Service {
    /// `minutes` is the length of a period.
    #[wasm_bindgen(constructor)]
    pub fn new(address: &str, number: f64, minutes: u32) -> Result<Self, JsError> {
        Ok(Self { address: address.parse()?, period: period(number, minutes)? })
    }

    /// The key that its record is stored under.
    #[wasm_bindgen(js_name = blindedKey)]
    pub fn blinded_key(&self) -> Vec<u8> {
        self.address.blind(self.period).0.to_vec()
    }
}

fn period(number: f64, minutes: u32) -> Result<Period, JsError> {
    Ok(Period { number: number as u64, length: NonZeroU32::try_from(minutes)? })
}

// Declared here, since `js-sys` takes longer to compile than all of this module's own code.
#[wasm_bindgen]
extern "C" {
    /// An error whose `name` a caller can act on.
    #[wasm_bindgen(js_name = Error)]
    pub type NamedError;

    #[wasm_bindgen(constructor, js_class = Error)]
    fn new(message: &str) -> NamedError;

    #[wasm_bindgen(method, setter, js_class = Error)]
    fn set_name(this: &NamedError, name: &str);
}

fn named(name: &str, error: impl ToString) -> NamedError {
    let error = NamedError::new(&error.to_string());
    error.set_name(name);
    error
}
