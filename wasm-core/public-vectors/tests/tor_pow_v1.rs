//! The effort rule against the vectors of tor's own tests.

mod fixtures;

use fixtures::public_vectors;
use postern_equix::Solver;
use postern_equix::effort::{Challenge, ProofError};
use postern_equix::hashx::HashX;
use postern_test_support::bytes;
use rayon::prelude::*;
use serde_json::Value;
use std::collections::HashSet;

fn challenge(case: &Value, nonce_field: &str) -> Challenge {
    let label = b"Tor hs intro v1\0".to_vec();
    let prefix = [label, bytes(&case["blinded_id"]), bytes(&case["seed"])].concat();
    Challenge {
        prefix: prefix.try_into().unwrap(),
        nonce: bytes(&case[nonce_field]).try_into().unwrap(),
        effort: case["effort"].as_u64().unwrap() as u32,
    }
}

#[test]
#[cfg_attr(no_shared_folder, ignore = "needs the public vectors in ../shared")]
fn solving_stops_at_the_nonce_where_tor_stops() {
    let vectors = public_vectors("tor-pow-v1.json");
    vectors["solve"].as_array().unwrap().par_iter().for_each(|case| {
        let mut solver = Solver::default();
        let first = challenge(case, "first_nonce");
        let (last, proofs) = std::iter::successors(Some(first), |c| Some(c.successor()))
            .take(200)
            .find_map(|attempt| {
                let mut solutions = solver.solve(&HashX::new(&attempt.to_bytes()).ok()?);
                solutions.retain(|&solution| attempt.is_met_by(solution));
                (!solutions.is_empty()).then_some((attempt, solutions))
            })
            .unwrap();
        assert_eq!(last.to_bytes()[..], bytes(&case["challenge"]));
        // Where several solutions count, which one comes first is not part of the puzzle.
        assert!(proofs.iter().any(|proof| proof.to_bytes()[..] == bytes(&case["solution"])));
    });
}

#[test]
#[cfg_attr(no_shared_folder, ignore = "needs the public vectors in ../shared")]
fn verdicts_match() {
    let vectors = public_vectors("tor-pow-v1.json");
    let mut accepted_before = HashSet::new();
    for case in vectors["verify_in_order"].as_array().unwrap() {
        let challenge = challenge(case, "nonce");
        let verdict = challenge.verify(&bytes(&case["solution"]).try_into().unwrap());
        assert_eq!(verdict != Err(ProofError::Effort), case["effort_test_passes"]);
        let accepted = verdict.is_ok() && accepted_before.insert(challenge.to_bytes());
        assert_eq!(accepted, case["accept"], "{}", case["note"]);
    }
}
