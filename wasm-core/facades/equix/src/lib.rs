//! Equi-X for JavaScript.

mod kernel;

use kernel::Kernel;
use postern_equix::effort::{Challenge, ProofError};
use postern_equix::hashx::HashX;
use postern_equix::{Solution, SolutionError};
use wasm_bindgen::prelude::*;

/// How programs are run.
#[wasm_bindgen]
#[derive(Clone, Copy)]
pub enum Runtime {
    /// Without generating code.
    Interpreted,
    /// As a WebAssembly module each.
    Compiled,
}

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
    Ok(effort_challenge(prefix, nonce, effort)?.verify(&solution).into())
}

/// A challenge made ready to solve.
struct Puzzle {
    hashx: HashX,
    kernel: Option<Kernel>,
}

/// Solves challenges one by one.
#[wasm_bindgen]
pub struct Solver {
    tables: postern_equix::Solver,
    runtime: Runtime,
}

#[wasm_bindgen]
impl Solver {
    /// Allocates the tables.
    #[wasm_bindgen(constructor)]
    pub fn new(runtime: Runtime) -> Self {
        Self { tables: postern_equix::Solver::default(), runtime }
    }

    /// The runtime in use: the interpreter, once the host has refused to compile.
    #[wasm_bindgen(getter)]
    pub fn runtime(&self) -> Runtime {
        self.runtime
    }

    /// Every solution, 16 bytes each. None for a rejected challenge.
    pub fn solve(&mut self, challenge: &[u8]) -> Vec<u8> {
        let puzzle = self.prepare(challenge);
        self.finish(puzzle).into_iter().flat_map(Solution::to_bytes).collect()
    }

    fn prepare(&mut self, challenge: &[u8]) -> Option<Puzzle> {
        let hashx = HashX::new(challenge).ok()?;
        let kernel = match self.runtime {
            Runtime::Interpreted => None,
            Runtime::Compiled => Kernel::compile(&hashx).ok(),
        };
        if kernel.is_none() {
            self.runtime = Runtime::Interpreted;
        }
        Some(Puzzle { hashx, kernel })
    }

    fn finish(&mut self, puzzle: Option<Puzzle>) -> Vec<Solution> {
        match puzzle {
            None => Vec::new(),
            Some(Puzzle { hashx, kernel: None }) => self.tables.solve(&hashx),
            Some(Puzzle { hashx, kernel: Some(kernel) }) => {
                self.tables.solve_with(&hashx, |batch| kernel.run(batch))
            }
        }
    }
}

/// Looks for proofs, one nonce after another.
#[wasm_bindgen]
pub struct Prover {
    solver: Solver,
    challenge: Challenge,
    puzzle: Option<Puzzle>,
}

#[wasm_bindgen]
impl Prover {
    /// Starts at `nonce`.
    #[wasm_bindgen(constructor)]
    pub fn new(
        runtime: Runtime,
        prefix: &[u8],
        nonce: &[u8],
        effort: u32,
    ) -> Result<Self, JsError> {
        let challenge = effort_challenge(prefix, nonce, effort)?;
        let mut solver = Solver::new(runtime);
        let puzzle = solver.prepare(&challenge.to_bytes());
        Ok(Self { solver, challenge, puzzle })
    }

    /// Solves the next nonce and returns the proofs that it gave, 32 bytes each.
    pub fn step(&mut self) -> Vec<u8> {
        let challenge = self.challenge;
        self.challenge = challenge.successor();

        // One ahead, so that its optimised code is ready by the time that it is needed.
        let upcoming = self.solver.prepare(&self.challenge.to_bytes());
        let puzzle = std::mem::replace(&mut self.puzzle, upcoming);
        let solutions = self.solver.finish(puzzle).into_iter();
        solutions
            .filter(|&solution| challenge.is_met_by(solution))
            .flat_map(|solution| [challenge.nonce, solution.to_bytes()])
            .flatten()
            .collect()
    }
}

fn effort_challenge(prefix: &[u8], nonce: &[u8], effort: u32) -> Result<Challenge, JsError> {
    Ok(Challenge {
        prefix: sized(prefix, "a prefix is 80 bytes")?,
        nonce: sized(nonce, "a nonce is 16 bytes")?,
        effort,
    })
}

fn sized<const LENGTH: usize>(bytes: &[u8], rule: &str) -> Result<[u8; LENGTH], JsError> {
    bytes.try_into().map_err(|_| JsError::new(rule))
}
