//! Seeded differential tests against Arti's independent implementation.

use postern_equix::hashx::HashX;
use postern_equix::{SolutionError, Solver, verify};
use postern_test_support::rng;
use rand_chacha::ChaCha8Rng;
use rand_core::RngCore;
use rayon::prelude::*;

fn random_challenge(rng: &mut ChaCha8Rng) -> Vec<u8> {
    let mut challenge = vec![0; 8 + rng.next_u32() as usize % 200];
    rng.fill_bytes(&mut challenge);
    challenge
}

#[test]
fn hashes_and_rejections_agree() {
    let mut rng = rng(1);
    let mut builder = hashx::HashXBuilder::new();
    builder.runtime(hashx::RuntimeOption::InterpretOnly);
    let cases: Vec<_> =
        (0..100_000).map(|_| (random_challenge(&mut rng), rng.next_u64())).collect();
    let rejected = cases.into_par_iter().map(|(seed, input)| {
        let theirs = builder.build(&seed).ok().map(|hash| hash.hash_to_bytes(input).to_vec());
        let ours =
            HashX::new(&seed).ok().map(|hash| hash.hash(input).map(u64::to_le_bytes).concat());
        assert_eq!(ours, theirs, "seed {}", hex::encode(&seed));
        usize::from(ours.is_none())
    });
    assert!(rejected.sum::<usize>() > 0, "the sample should include a rejected seed");
}

#[test]
fn solutions_and_verdicts_agree() {
    let mut rng = rng(2);
    let mut solver = Solver::default();
    let mut total = 0;
    for _ in 0..150 {
        let challenge = random_challenge(&mut rng);
        let solutions = solver.solve(&HashX::new(&challenge).unwrap());
        let mut ours: Vec<_> = solutions.iter().map(|s| s.to_bytes()).collect();
        let mut theirs: Vec<_> =
            equix::solve(&challenge).unwrap().iter().map(|s| s.to_bytes()).collect();
        ours.sort();
        theirs.sort();
        assert_eq!(ours, theirs, "challenge {}", hex::encode(&challenge));
        total += ours.len();

        for solution in ours {
            assert_same_verdict(&challenge, &solution);
            for _ in 0..20 {
                let mut altered = solution;
                let bit = rng.next_u32() as usize % 128;
                altered[bit / 8] ^= 1 << (bit % 8);
                assert_same_verdict(&challenge, &altered);
            }
        }
    }
    assert!(total > 250);
}

fn assert_same_verdict(challenge: &[u8], solution: &[u8; 16]) {
    let verdicts = (verify(challenge, solution), equix::verify_bytes(challenge, solution));
    assert!(
        matches!(
            verdicts,
            (Ok(()), Ok(()))
                | (Err(SolutionError::Order), Err(equix::Error::Order))
                | (
                    Err(SolutionError::PartialSum | SolutionError::FinalSum),
                    Err(equix::Error::HashSum)
                )
        ),
        "{verdicts:?} for {}",
        hex::encode(solution)
    );
}
