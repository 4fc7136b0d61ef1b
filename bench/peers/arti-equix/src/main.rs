//! Times Arti's native Equi-X, and prints the CPU seconds that one operation takes.
//!
//! `arti-equix solve` reads a challenge from each line of standard input. `arti-equix
//! verify-compiled` and `verify-interpreted` read a challenge and its solution. All in hexadecimal.

use cpu_time::ProcessTime;
use equix::{EquiXBuilder, RuntimeOption, SolverMemory};
use std::error::Error;
use std::hint::black_box;

fn main() -> Result<(), Box<dyn Error>> {
    let mut cases = Vec::new();
    for line in std::io::stdin().lines() {
        cases.push(line?.split(' ').map(hex::decode).collect::<Result<Vec<_>, _>>()?);
    }
    let task = std::env::args().nth(1).unwrap_or_default();
    let mut builder = EquiXBuilder::new();
    builder.runtime(match task.as_str() {
        "solve" | "verify-compiled" => RuntimeOption::CompileOnly,
        "verify-interpreted" => RuntimeOption::InterpretOnly,
        _ => return Err(format!("unknown task {task:?}").into()),
    });
    let mut memory = SolverMemory::new();

    let start = ProcessTime::now();
    for case in &cases {
        if task != "solve" {
            builder.verify_bytes(&case[0], case[1].as_slice().try_into()?)?;
            continue;
        }
        match builder.build(&case[0]) {
            Ok(puzzle) => drop(black_box(puzzle.solve_with_memory(&mut memory))),
            Err(equix::Error::Hash(equix::HashError::ProgramConstraints)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    println!("{}", start.elapsed().as_secs_f64() / cases.len() as f64);
    Ok(())
}
