//! Reads published test vectors. They have licences of their own, so they live beside the
//! repository, in `../shared/vectors/public`.

use serde_json::Value;
use std::io::Write;
use std::path::Path;

/// The named file, or `None`, with a notice, where `../shared` is absent altogether.
pub fn public_vectors(name: &str) -> Option<Value> {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    if !shared.exists() {
        #[expect(clippy::explicit_write, reason = "the test harness swallows `eprintln!`")]
        writeln!(std::io::stderr(), "SKIPPED public vectors {name}: no ../shared").unwrap();
        return None;
    }
    let text = std::fs::read_to_string(shared.join("vectors/public").join(name)).unwrap();
    Some(serde_json::from_str(&text).unwrap())
}

/// The bytes of a field written in hexadecimal. Commas between the parts of a batch are skipped.
pub fn bytes(field: &Value) -> Vec<u8> {
    hex::decode(field.as_str().unwrap().replace(',', "")).unwrap()
}
