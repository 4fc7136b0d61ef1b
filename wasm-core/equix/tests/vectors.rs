//! Results of the C reference implementation.

use postern_equix::hashx::HashX;
use postern_equix::{SolutionError, Solver, verify};
use postern_test_support::bytes;
use serde_json::Value;
use sha2::{Digest, Sha256};

fn cases(section: &str) -> Vec<Value> {
    let vectors: Value =
        serde_json::from_str(include_str!("../vectors/equix-vectors.json")).unwrap();
    vectors[section].as_array().unwrap().clone()
}

fn accepted() -> impl Iterator<Item = (HashX, Value)> {
    cases("challenges").into_iter().filter_map(|case| {
        let hashx = HashX::new(&bytes(&case["challenge"]));
        assert_eq!(hashx.is_err(), case["rejected"] == true, "{}", case["note"]);
        Some((hashx.ok()?, case))
    })
}

#[test]
fn single_hashes_match() {
    for (hashx, case) in accepted() {
        for sample in case["hashes"].as_array().unwrap() {
            let input = sample["input"].as_str().unwrap().parse().unwrap();
            let output = hashx.hash(input).map(u64::to_le_bytes);
            assert_eq!(output.as_flattened(), bytes(&sample["output"]));
        }
    }
}

#[test]
fn whole_hash_tables_match() {
    for (hashx, case) in accepted() {
        let mut digest = Sha256::new();
        let mut batch = [[0; 256]; 8];
        for first in (0..1 << 16).step_by(256) {
            hashx.load(&mut batch, |lane| first + lane as u64);
            hashx.interpret(&mut batch);
            digest.update(hashx.finish(&batch).map(u64::to_le_bytes).as_flattened());
        }
        assert_eq!(digest.finalize()[..], bytes(&case["table_sha256"]));
    }
}

#[test]
fn the_solver_finds_every_solution_and_each_verifies() {
    let mut solver = Solver::default();
    for (hashx, case) in accepted() {
        let lists = ["solutions", "extra_solutions"].map(|list| case[list].as_array());
        let mut expected: Vec<_> = lists.into_iter().flatten().flatten().map(bytes).collect();
        let mut found: Vec<_> = solver.solve(&hashx).iter().map(|s| s.to_bytes()).collect();
        expected.sort();
        found.sort();
        assert_eq!(found.concat(), expected.concat(), "{}", case["note"]);
        for solution in &found {
            assert_eq!(verify(&bytes(&case["challenge"]), solution), Ok(()));
        }
    }
}

#[test]
fn invalid_solutions_get_the_reference_verdict() {
    for case in cases("invalid") {
        let expected = match case["result"].as_str().unwrap() {
            "order" => SolutionError::Order,
            "challenge" => SolutionError::Challenge,
            "partial_sum" => SolutionError::PartialSum,
            "final_sum" => SolutionError::FinalSum,
            other => panic!("unknown verdict {other}"),
        };
        let solution = bytes(&case["solution"]).try_into().unwrap();
        let verdict = verify(&bytes(&case["challenge"]), &solution);
        assert_eq!(verdict, Err(expected), "{}", case["note"]);
    }
}
