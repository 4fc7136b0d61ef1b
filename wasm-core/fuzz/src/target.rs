//! A fuzz target. Each crate's `tests/fuzz_targets.rs` runs its targets on seeded mutants.

pub struct Target {
    pub name: &'static str,
    /// Inputs that the parser accepts.
    pub samples: fn() -> Vec<Vec<u8>>,
    /// Panics if a property is broken. Otherwise, whether the parser accepted the input.
    pub check: fn(&[u8]) -> bool,
}

#[cfg(test)]
impl Target {
    pub fn try_mutants(&self, count: usize) {
        use postern_test_support::rng;
        use rand_chacha::rand_core::RngCore;

        let samples = (self.samples)();
        assert!(samples.iter().all(|it| (self.check)(it)), "{} refuses a sample", self.name);
        let mut rng = rng(1);
        let mut below = |limit: usize| rng.next_u32() as usize % limit;
        let mut refused = 0;
        for sample in samples.iter().cycle().take(count) {
            let start = below(sample.len());
            let end = sample.len().min(start + [0, 1, 1, 4, 80, sample.len()][below(6)]);
            let (byte, piece) = ([below(256) as u8], &sample[start..end]);
            let fillers: [&[u8]; 6] = [&[], &byte, &byte, b"\n", &[0xff; 4], &piece.repeat(2)];
            let mutant = [&sample[..start], fillers[below(6)], &sample[end..]].concat();
            let check = self.check;
            let accepted = std::panic::catch_unwind(|| check(&mutant));
            refused += usize::from(!accepted.unwrap_or_else(|_| panic!("{mutant:02x?}")));
        }
        assert!(refused > 0, "{} refuses nothing", self.name);
    }
}
