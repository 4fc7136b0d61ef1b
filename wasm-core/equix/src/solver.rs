//! Hashes all 65,536 indices and hands them to the search.

use crate::Solution;
use crate::hashx::{Batch, HashX, KERNEL_LANES};
use crate::search::{INDICES, Search};
use alloc::boxed::Box;
use alloc::vec::Vec;

/// Working memory for solving. Keep one for many challenges.
pub struct Solver {
    batch: Box<Batch<KERNEL_LANES>>,
    search: Search,
}

impl Default for Solver {
    fn default() -> Self {
        Self { batch: Box::new([[0; KERNEL_LANES]; 8]), search: Search::new() }
    }
}

impl Solver {
    /// All solutions for `hashx`, two on average, found with the interpreter.
    pub fn solve(&mut self, hashx: &HashX) -> Vec<Solution> {
        self.solve_with(hashx, |batch| hashx.interpret(batch))
    }

    /// Like `solve`, with `run_program` in place of [`HashX::interpret`].
    pub fn solve_with(
        &mut self,
        hashx: &HashX,
        mut run_program: impl FnMut(&mut Batch<KERNEL_LANES>),
    ) -> Vec<Solution> {
        for first in (0..INDICES as u32).step_by(KERNEL_LANES) {
            hashx.load(&mut self.batch, |lane| u64::from(first) + lane as u64);
            run_program(&mut self.batch);
            self.search.add(first, hashx.finish(&self.batch).iter().copied());
        }
        self.search.run()
    }
}
