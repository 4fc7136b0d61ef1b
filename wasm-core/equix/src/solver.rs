//! Hashes all 65,536 indices and hands them to the search.

use crate::Solution;
use crate::hashx::{Batch, HashX, KERNEL_LANES, KernelMemory};
use crate::search::{INDICES, Search};
use alloc::boxed::Box;
use alloc::vec::Vec;

/// Working memory for solving. Keep one for many challenges.
pub struct Solver {
    memory: Box<KernelMemory>,
    search: Search,
}

impl Default for Solver {
    fn default() -> Self {
        Self { memory: Box::new([[0; KERNEL_LANES]; _]), search: Search::new() }
    }
}

impl Solver {
    /// All solutions for `hashx`, two on average, found with the interpreter.
    pub fn solve(&mut self, hashx: &HashX) -> Vec<Solution> {
        self.solve_with(hashx, None::<fn(&mut KernelMemory)>)
    }

    /// Like `solve`, with `kernel`, if there is one, in place of [`HashX::interpret`].
    pub fn solve_with(
        &mut self,
        hashx: &HashX,
        kernel: Option<impl Fn(&mut KernelMemory)>,
    ) -> Vec<Solution> {
        for first in (0..INDICES).step_by(KERNEL_LANES) {
            hashx.load(self.batch(), |lane| (first + lane) as u64);
            match &kernel {
                Some(run) => run(&mut self.memory),
                None => hashx.interpret(self.batch()),
            }
            let hashes = hashx.finish(self.batch());
            self.search.add(first, &hashes);
        }
        self.search.run()
    }

    fn batch(&mut self) -> &mut Batch<KERNEL_LANES> {
        let [batch @ .., _] = &mut *self.memory;
        batch
    }
}
