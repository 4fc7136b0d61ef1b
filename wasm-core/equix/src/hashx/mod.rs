//! HashX: a family of hash functions, each a random program of 512 integer instructions.
//!
//! Inputs are hashed in batches, in three steps: [`HashX::load`] spreads them over the registers,
//! the program runs, and [`HashX::finish`] folds the registers. The middle step is either
//! [`HashX::interpret`] or the WebAssembly module from [`HashX::emit_module`].

mod assembler;
mod emitter;
mod generator;
mod interpreter;
mod last_writes;
pub mod program;
mod register_set;
mod rng;
mod siphash;

pub use emitter::{Dialect, KERNEL_LANES, KernelMemory};

use alloc::vec::Vec;
use interpreter::GROUP;
use program::Program;
use wide::u64x4;

/// The eight registers of `LANES` evaluations, a multiple of eight: one row for each register.
pub type Batch<const LANES: usize> = [[u64; LANES]; 8];

/// The seed has no hash function. About one seed in 40,000 is like this; take another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("HashX rejects this seed")]
pub struct RejectedSeed;

/// The hash function of one seed.
pub struct HashX {
    program: Program,
    key: siphash::Key,
}

impl HashX {
    /// Generates the function that `seed` selects.
    pub fn new(seed: &[u8]) -> Result<Self, RejectedSeed> {
        let [generator_key, key] = derive_keys(seed);
        let mut program = Program::default();
        generator::generate(generator_key, &mut program)?;
        Ok(Self { program, key })
    }

    /// What the seed has selected, for whoever has a compiler of their own.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The full hash of one input, as four words.
    pub fn hash(&self, input: u64) -> [u64; 4] {
        let mut batch = [[0; GROUP]; 8];
        self.load(&mut batch, |_| input);
        self.interpret(&mut batch);
        self.digest(&batch, 0).map(|words| words.to_array()[0])
    }

    /// Sets each lane's registers from its input.
    pub fn load<const LANES: usize>(&self, batch: &mut Batch<LANES>, input: impl Fn(usize) -> u64) {
        let key = self.key;
        for four in 0..LANES / 4 {
            let inputs = u64x4::from_array(core::array::from_fn(|it| input(4 * four + it)));
            for (row, values) in batch.iter_mut().zip(siphash::initial_registers(key, inputs)) {
                row.as_chunks_mut().0[four] = values.to_array();
            }
        }
    }

    /// Runs the program on every lane without generating code.
    pub fn interpret<const LANES: usize>(&self, batch: &mut Batch<LANES>) {
        interpreter::run(&self.program, batch);
    }

    /// A WebAssembly module that does what [`HashX::interpret`] does, but faster.
    ///
    /// It imports the caller's memory as `host.memory` and exports `run(address, warm_up)`. The
    /// address is that of a [`KernelMemory`]; no other memory is touched.
    /// If `warm_up` is not 0, it only runs so many empty iterations, to have the code optimised.
    pub fn emit_module(&self, dialect: Dialect) -> Vec<u8> {
        emitter::module(&self.program, dialect)
    }

    /// The first word of each lane's hash, once the program has run. Equi-X uses no other.
    #[inline]
    pub fn finish<const LANES: usize>(&self, batch: &Batch<LANES>) -> [u64; LANES] {
        let mut hashes = [0; LANES];
        for (four, words) in hashes.as_chunks_mut().0.iter_mut().enumerate() {
            *words = self.digest(batch, four)[0].to_array();
        }
        hashes
    }

    #[inline(always)]
    fn digest<const LANES: usize>(&self, batch: &Batch<LANES>, four: usize) -> [u64x4; 4] {
        let registers = core::array::from_fn(|it| u64x4::from_array(batch[it].as_chunks().0[four]));
        siphash::digest(self.key, registers)
    }
}

/// The generator's key, then the hash's key.
fn derive_keys(seed: &[u8]) -> [siphash::Key; 2] {
    let digest = blake2b_simd::Params::new().salt(b"HashX v1").hash(seed);
    let (words, _) = digest.as_array().as_chunks();
    [0, 4].map(|first| core::array::from_fn(|word| u64::from_le_bytes(words[first + word])))
}

#[cfg(test)]
mod tests;
