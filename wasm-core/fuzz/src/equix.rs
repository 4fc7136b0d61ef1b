//! A solution, followed by its challenge.

use crate::target::Target;
use postern_equix::hashx::HashX;
use postern_equix::{Solution, SolutionError, Solver, verify};

pub const TARGETS: &[Target] = &[Target { name: "equix-solution", samples, check }];

fn samples() -> Vec<Vec<u8>> {
    let solved = |challenge: [u8; 4]| {
        let solution = Solver::default().solve(&HashX::new(&challenge).ok()?).pop()?;
        Some([&solution.to_bytes()[..], &challenge].concat())
    };
    (0..).map(u32::to_le_bytes).filter_map(solved).take(1).collect()
}

fn check(input: &[u8]) -> bool {
    let Some((bytes, challenge)) = input.split_first_chunk() else { return false };
    let (solution, verdict) = (Solution::from_bytes(bytes), verify(challenge, bytes));
    assert_eq!(solution.is_none(), verdict == Err(SolutionError::Order));
    assert!(solution.is_none_or(|it| it.to_bytes() == *bytes));
    if verdict.is_ok() {
        // Otherwise one proof of work could be submitted twice.
        let swapped = std::array::from_fn(|position| bytes[position ^ 8]);
        assert!(swapped == *bytes || verify(challenge, &swapped) == Err(SolutionError::Order));
    }
    verdict.is_ok()
}
