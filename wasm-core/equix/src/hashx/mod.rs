//! HashX: a family of hash functions, each a random program of 512 integer instructions.
//!
//! Inputs are hashed in batches, in three steps: [`HashX::load`] spreads them over the registers,
//! the program runs, and [`HashX::finish`] folds the registers. The middle step is either
//! [`HashX::interpret`] or the WebAssembly module from [`HashX::emit_module`].

mod assembler;
mod draws;
mod emitter;
mod generator;
mod interpreter;
mod marks;
mod program;
mod siphash;

pub use emitter::KERNEL_LANES;

use program::Program;

/// The eight registers of `LANES` evaluations: one row for each register.
pub type Batch<const LANES: usize> = [[u64; LANES]; 8];

/// The seed has no hash function. About one seed in 40,000 is like this; take another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("HashX rejects this seed")]
pub struct RejectedSeed;

/// The hash function of one seed.
pub struct HashX {
    program: Program,
    key: siphash::State,
}

impl HashX {
    /// Generates the function that `seed` selects.
    pub fn new(seed: &[u8]) -> Result<Self, RejectedSeed> {
        let [generator_key, key] = derive_keys(seed);
        let program = generator::generate(generator_key)?;
        Ok(Self { program, key })
    }

    /// The full hash of one input, as four words.
    pub fn hash(&self, input: u64) -> [u64; 4] {
        let mut batch = [[0]; 8];
        self.load(&mut batch, [input]);
        self.interpret(&mut batch);
        self.finish(&batch, 0)
    }

    /// Sets each lane's registers from its input.
    pub fn load<const LANES: usize>(
        &self,
        batch: &mut Batch<LANES>,
        inputs: impl IntoIterator<Item = u64>,
    ) {
        for (lane, input) in (0..LANES).zip(inputs) {
            let registers = siphash::initial_registers(self.key, input);
            for (row, value) in batch.iter_mut().zip(registers) {
                row[lane] = value;
            }
        }
    }

    /// Runs the program on every lane without generating code.
    pub fn interpret<const LANES: usize>(&self, batch: &mut Batch<LANES>) {
        interpreter::run(&self.program, batch);
    }

    /// A WebAssembly module that does what [`HashX::interpret`] does, about twice as fast.
    ///
    /// It imports the caller's memory as `host.memory` and exports `run(address, idle_turns)`. The
    /// address is that of a [`Batch`] of [`KERNEL_LANES`] lanes; no other memory is touched. Idle
    /// turns do nothing, at a few nanoseconds each, but convince an engine that the code is hot.
    pub fn emit_module(&self) -> Vec<u8> {
        emitter::module(&self.program)
    }

    /// The hash of one lane on which the program has run.
    #[inline]
    pub fn finish<const LANES: usize>(&self, batch: &Batch<LANES>, lane: usize) -> [u64; 4] {
        let register = |number: usize| batch[number][lane];
        let keyed = |number: usize, word: usize| register(number).wrapping_add(self.key[word]);
        let low = siphash::rounds::<1>([keyed(0, 0), keyed(1, 1), register(2), register(3)]);
        let high = siphash::rounds::<1>([register(4), register(5), keyed(6, 2), keyed(7, 3)]);
        std::array::from_fn(|word| low[word] ^ high[word])
    }
}

/// The generator's key, then the hash's key.
fn derive_keys(seed: &[u8]) -> [siphash::State; 2] {
    let digest = blake2b_simd::Params::new().salt(b"HashX v1").hash(seed);
    let (words, _) = digest.as_array().as_chunks();
    [0, 4].map(|first| std::array::from_fn(|word| u64::from_le_bytes(words[first + word])))
}

#[cfg(test)]
mod tests;
