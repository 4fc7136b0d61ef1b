//! Checks Equi-X solutions and proofs for JavaScript. The `solver` facade finds them.

use postern_equix::SolutionError;
use postern_equix::effort::{Challenge, ProofError};
use wasm_bindgen::prelude::*;

/// The outcome of a check.
#[wasm_bindgen]
pub enum Verdict {
    /// It is valid.
    Ok,
    /// See [`SolutionError::Order`].
    Order,
    /// See [`SolutionError::Challenge`].
    Challenge,
    /// See [`SolutionError::PartialSum`].
    PartialSum,
    /// See [`SolutionError::FinalSum`].
    FinalSum,
    /// See [`ProofError::Effort`].
    Effort,
}

impl From<Result<(), ProofError>> for Verdict {
    fn from(result: Result<(), ProofError>) -> Self {
        match result {
            Ok(()) => Self::Ok,
            Err(ProofError::Effort) => Self::Effort,
            Err(ProofError::Solution(SolutionError::Order)) => Self::Order,
            Err(ProofError::Solution(SolutionError::Challenge)) => Self::Challenge,
            Err(ProofError::Solution(SolutionError::PartialSum)) => Self::PartialSum,
            Err(ProofError::Solution(SolutionError::FinalSum)) => Self::FinalSum,
        }
    }
}

/// Checks one solution.
#[wasm_bindgen]
pub fn verify(challenge: &[u8], solution: &[u8]) -> Result<Verdict, JsError> {
    let result = postern_equix::verify(challenge, &sized(solution, "a solution is 16 bytes")?);
    Ok(result.map_err(ProofError::from).into())
}

/// Checks a proof, which is a nonce and a solution, by the effort rule.
#[wasm_bindgen(js_name = verifyProof)]
pub fn verify_proof(prefix: &[u8], effort: u32, proof: &[u8]) -> Result<Verdict, JsError> {
    let (nonce, solution) = proof.split_at(proof.len() / 2);
    let solution = sized(solution, "a proof is 32 bytes")?;
    let nonce = sized(nonce, "a proof is 32 bytes")?;
    let challenge = Challenge { prefix: sized(prefix, "a prefix is 80 bytes")?, nonce, effort };
    Ok(challenge.verify(&solution).into())
}

fn sized<const LENGTH: usize>(bytes: &[u8], rule: &str) -> Result<[u8; LENGTH], JsError> {
    bytes.try_into().map_err(|_| JsError::new(rule))
}
