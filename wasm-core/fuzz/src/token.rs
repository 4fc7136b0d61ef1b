//! What an issuer and its client send each other, in both suites.

use crate::target::Target;
use postern_test_support::rng;
use postern_token::{BlindedBatch, Issuer, P384, Ristretto255, Suite};

pub const TARGETS: &[Target] = &[
    Target {
        name: "token-elements",
        samples: || {
            vec![batch::<Ristretto255>().elements().into(), batch::<P384>().elements().into()]
        },
        check: |input| elements::<Ristretto255>(input) | elements::<P384>(input),
    },
    Target {
        name: "token-evaluation",
        samples: || vec![honest::<Ristretto255>()],
        check: evaluation::<Ristretto255>,
    },
];

const INPUTS: [&[u8]; 2] = [b"first", b"second"];

fn issuer<S: Suite>() -> Issuer<S> {
    Issuer::derive_key_pair(&[7; 32], b"").unwrap()
}

fn batch<S: Suite>() -> BlindedBatch<S> {
    BlindedBatch::new(INPUTS.map(Vec::from).into(), &mut rng(1)).unwrap()
}

/// The public key, and then the evaluation.
fn honest<S: Suite>() -> Vec<u8> {
    let evaluation = issuer::<S>().blind_evaluate(batch::<S>().elements(), &mut rng(1)).unwrap();
    [issuer::<S>().public_key(), evaluation].concat()
}

/// Each point has one encoding, or the same work could pay for what looks like another batch.
fn elements<S: Suite>(input: &[u8]) -> bool {
    let half = S::PROOF_BYTES / 2;
    let mut one = vec![0; half];
    // The curves differ in byte order.
    one[if S::ELEMENT_BYTES == half { 0 } else { half - 1 }] = 1;
    let Ok(output) = Issuer::<S>::from_secret_key(&one).unwrap().blind_evaluate(input, &mut rng(1))
    else {
        return false;
    };
    assert_eq!(output[..output.len() - S::PROOF_BYTES], *input);
    true
}

/// Whatever a client accepts gives it tokens that are good.
fn evaluation<S: Suite>(input: &[u8]) -> bool {
    let (key, evaluation) = input.split_at(S::ELEMENT_BYTES.min(input.len()));
    let Ok(outputs) = batch::<S>().finalize(key, evaluation) else { return false };
    for (input, output) in INPUTS.iter().zip(outputs.chunks(outputs.len() / INPUTS.len())) {
        assert!(issuer::<S>().verify(input, output));
    }
    true
}
