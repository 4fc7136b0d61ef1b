//! Checks a solution. Never generates code: eight hashes would not repay a compilation.

use crate::Solution;
use crate::hashx::HashX;

/// Why a solution fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SolutionError {
    /// The indices are not in their canonical arrangement.
    #[error("the solution's indices are out of order")]
    Order,
    /// HashX rejects the challenge, so it has no solutions.
    #[error("the challenge has no hash function")]
    Challenge,
    /// A pair's low 15 bits or a quad's low 30 bits do not cancel.
    #[error("a partial sum of the solution is not zero")]
    PartialSum,
    /// Only the low 60 bits of the whole sum do not cancel.
    #[error("the final sum of the solution is not zero")]
    FinalSum,
}

/// Checks the wire form of a solution, and names the first [`SolutionError`] that applies.
pub fn verify(challenge: &[u8], solution: &[u8; 16]) -> Result<(), SolutionError> {
    let solution = Solution::from_bytes(solution).ok_or(SolutionError::Order)?;
    let hashx = HashX::new(challenge).map_err(|_| SolutionError::Challenge)?;

    let mut batch = [[0; 8]; 8];
    hashx.load(&mut batch, |lane| solution.indices()[lane].into());
    hashx.interpret(&mut batch);
    let hashes = hashx.finish(&batch);

    let cancels = |group: usize, bits: u32| {
        hashes.chunks_exact(group).all(|hashes| {
            let sum = hashes.iter().fold(0u64, |sum, &hash| sum.wrapping_add(hash));
            sum.trailing_zeros() >= bits
        })
    };
    if !(cancels(2, 15) && cancels(4, 30)) {
        return Err(SolutionError::PartialSum);
    }
    if !cancels(8, 60) {
        return Err(SolutionError::FinalSum);
    }
    Ok(())
}
