//! Postern's search and vectorised SipHash, built for this processor, around a compiler to x86-64.
//!
//! It reads a challenge in hexadecimal from each line of standard input, and prints the CPU seconds
//! that one solve takes.

mod compiler;

use cpu_time::ProcessTime;
use postern_equix::hashx::{HashX, KernelMemory};
use postern_equix::{Solver, verify};
use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let mut challenges = Vec::new();
    for line in std::io::stdin().lines() {
        challenges.push(hex::decode(line?)?);
    }
    let (mut solver, mut found) = (Solver::default(), Vec::new());

    let start = ProcessTime::now();
    for challenge in &challenges {
        let Ok(hashx) = HashX::new(challenge) else { continue };
        let kernel = compiler::Kernel::compile(hashx.program())?;
        let solutions = solver.solve_with(&hashx, Some(|it: &mut KernelMemory| kernel.run(it)));
        found.extend(solutions.into_iter().map(|solution| (challenge, solution)));
    }
    let seconds = start.elapsed().as_secs_f64();

    // Wrong hashes would give just as many solutions, and as fast.
    if found.len() < challenges.len()
        || found.iter().any(|&(seed, it)| verify(seed, &it.to_bytes()).is_err())
    {
        return Err("solutions are missing or wrong".into());
    }
    println!("{}", seconds / challenges.len() as f64);
    Ok(())
}
