//! Tor's v1 effort rule: at effort E, one solution in E counts.
//!
//! The Equi-X challenge is a prefix, a nonce and the effort. Tor's prefix is a label, the
//! service's blinded key and a seed; Postern's has its own label and a request digest instead.

use crate::{Solution, SolutionError};

/// Binds a proof of work to its purpose.
pub type Prefix = [u8; 80];

/// The part of the challenge that the solver chooses.
pub type Nonce = [u8; 16];

/// Why a proof fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProofError {
    /// The solution fails the effort test.
    #[error("the proof shows too little effort")]
    Effort,
    /// The solution does not solve the challenge.
    #[error(transparent)]
    Solution(#[from] SolutionError),
}

/// One attempt at a proof.
#[derive(Clone, Copy)]
pub struct Challenge {
    /// Binds the proof to its purpose.
    pub prefix: Prefix,
    /// Which attempt this is.
    pub nonce: Nonce,
    /// How many solutions it takes, on average, to find one that counts.
    pub effort: u32,
}

impl Challenge {
    /// The 100 bytes that Equi-X takes as its challenge.
    pub fn to_bytes(&self) -> [u8; 100] {
        let mut bytes = [0; 100];
        bytes[..80].copy_from_slice(&self.prefix);
        bytes[80..96].copy_from_slice(&self.nonce);
        bytes[96..].copy_from_slice(&self.effort.to_be_bytes());
        bytes
    }

    /// The attempt after this one: nonces count up, little-endian.
    #[must_use]
    pub fn successor(&self) -> Self {
        let nonce = u128::from_le_bytes(self.nonce).wrapping_add(1).to_le_bytes();
        Self { nonce, ..*self }
    }

    /// Whether a solution of this challenge counts as a proof.
    pub fn is_met_by(&self, solution: Solution) -> bool {
        self.passes_effort_test(&solution.to_bytes())
    }

    /// Checks a proof. The effort test goes first because it is far cheaper.
    pub fn verify(&self, solution: &[u8; 16]) -> Result<(), ProofError> {
        if !self.passes_effort_test(solution) {
            return Err(ProofError::Effort);
        }
        Ok(crate::verify(&self.to_bytes(), solution)?)
    }

    fn passes_effort_test(&self, solution: &[u8; 16]) -> bool {
        // The length is a parameter of BLAKE2b, so this is not a longer digest cut short.
        let mut hasher = blake2b_simd::Params::new().hash_length(4).to_state();
        let digest = hasher.update(&self.to_bytes()).update(solution).finalize();
        let hash = u32::from_be_bytes(core::array::from_fn(|byte| digest.as_bytes()[byte]));
        hash.checked_mul(self.effort).is_some()
    }
}
