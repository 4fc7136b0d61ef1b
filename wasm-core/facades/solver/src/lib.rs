//! Solves Equi-X for JavaScript. Every newcomer downloads this module, so it is kept small: it has
//! no verifier, no standard library and no `js-sys`.

#![cfg_attr(target_arch = "wasm32", no_std)]

extern crate alloc;

mod kernel;
#[cfg(target_arch = "wasm32")]
mod without_std;

use alloc::boxed::Box;
use alloc::vec::Vec;
use kernel::Kernel;
use postern_equix::Solution;
use postern_equix::effort::Challenge;
use postern_equix::hashx::HashX;
use wasm_bindgen::prelude::*;

/// How programs are run. One that the host refuses gives way to the one before it.
#[wasm_bindgen]
#[derive(Clone, Copy)]
pub enum Runtime {
    /// Without generating code.
    Interpreted,
    /// As a WebAssembly module each.
    Compiled,
    /// The same, with wide arithmetic.
    Wide,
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

    /// The runtime in use, which is not the one asked for if the host has refused that.
    #[wasm_bindgen(getter)]
    pub fn runtime(&self) -> Runtime {
        self.runtime
    }

    /// Every solution, 16 bytes each. None for a rejected challenge.
    pub fn solve(&mut self, challenge: &[u8]) -> Vec<u8> {
        let puzzle = self.prepare(challenge);
        let mut bytes = Vec::new();
        for solution in self.finish(puzzle) {
            bytes.extend_from_slice(&solution.to_bytes());
        }
        bytes
    }

    fn prepare(&mut self, challenge: &[u8]) -> Option<Box<Puzzle>> {
        let hashx = HashX::new(challenge).ok()?;
        let kernel = loop {
            let (is_wide, fallback) = match self.runtime {
                Runtime::Interpreted => break None,
                Runtime::Compiled => (false, Runtime::Interpreted),
                Runtime::Wide => (true, Runtime::Compiled),
            };
            match Kernel::compile(&hashx, is_wide) {
                Ok(kernel) => break Some(kernel),
                Err(_) => self.runtime = fallback,
            }
        };
        Some(Box::new(Puzzle { hashx, kernel }))
    }

    fn finish(&mut self, puzzle: Option<Box<Puzzle>>) -> Vec<Solution> {
        let Some(Puzzle { hashx, kernel }) = puzzle.as_deref() else { return Vec::new() };
        self.tables.solve_with(hashx, kernel.as_ref().map(|it| |memory: &mut _| it.run(memory)))
    }
}

/// Looks for proofs, one nonce after another.
#[wasm_bindgen]
pub struct Prover {
    solver: Solver,
    challenge: Challenge,
    puzzle: Option<Box<Puzzle>>,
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
        let challenge = Challenge {
            prefix: prefix.try_into().map_err(|_| JsError::new("a prefix is 80 bytes"))?,
            nonce: nonce.try_into().map_err(|_| JsError::new("a nonce is 16 bytes"))?,
            effort,
        };
        let mut solver = Solver::new(runtime);
        let puzzle = solver.prepare(&challenge.to_bytes());
        Ok(Self { solver, challenge, puzzle })
    }

    /// As [`Solver::runtime`].
    #[wasm_bindgen(getter)]
    pub fn runtime(&self) -> Runtime {
        self.solver.runtime
    }

    /// Takes effect after the next step, whose program is ready already.
    #[wasm_bindgen(setter)]
    pub fn set_runtime(&mut self, runtime: Runtime) {
        self.solver.runtime = runtime;
    }

    /// Solves the next nonce and returns the proofs that it gave, 32 bytes each.
    pub fn step(&mut self) -> Vec<u8> {
        let challenge = self.challenge;
        self.challenge = challenge.successor();

        // One ahead, so that its optimised code is ready by the time that it is needed.
        let upcoming = self.solver.prepare(&self.challenge.to_bytes());
        let puzzle = core::mem::replace(&mut self.puzzle, upcoming);
        let mut proofs = Vec::new();
        for solution in self.solver.finish(puzzle) {
            if challenge.is_met_by(solution) {
                proofs.extend_from_slice([challenge.nonce, solution.to_bytes()].as_flattened());
            }
        }
        proofs
    }
}
