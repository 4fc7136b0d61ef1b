//! What each side must not accept from the other.

use postern_test_support::rng;
use postern_token::{BlindedBatch, Error, Issuer, P384, Ristretto255, Suite};

fn issuer<S: Suite>(seed: u8) -> Issuer<S> {
    Issuer::derive_key_pair(&[seed; 32], b"test").unwrap()
}

/// The same batch on every call.
fn batch<S: Suite>() -> BlindedBatch<S> {
    BlindedBatch::new(vec![b"one".to_vec(), b"two".to_vec()], &mut rng(1)).unwrap()
}

fn check_issuer_refusals<S: Suite>() {
    let evaluate = |blinded: &[u8]| issuer::<S>(1).blind_evaluate(blinded, &mut rng(1)).err();
    let good = batch::<S>().elements().to_vec();
    assert_eq!(evaluate(&good), None);
    assert_eq!(evaluate(&[]), Some(Error::BatchSize));
    assert_eq!(evaluate(&good[1..]), Some(Error::BatchSize));
    for byte in [0x00, 0xff] {
        let with_bad_element = [good.clone(), vec![byte; S::ELEMENT_BYTES]].concat();
        assert_eq!(evaluate(&with_bad_element), Some(Error::Element));
    }
}

#[test]
fn the_issuer_refuses_the_identity_junk_and_ragged_batches() {
    check_issuer_refusals::<Ristretto255>();
    check_issuer_refusals::<P384>();
}

#[test]
fn the_issuer_refuses_the_compact_encoding_of_p384() {
    let mut blinded = batch::<P384>().elements().to_vec();
    blinded[0] = 5;
    assert_eq!(issuer::<P384>(1).blind_evaluate(&blinded, &mut rng(1)), Err(Error::Element));
}

#[test]
fn the_client_refuses_an_evaluation_under_another_key() {
    let batch = batch::<Ristretto255>();
    let evaluation =
        issuer::<Ristretto255>(2).blind_evaluate(batch.elements(), &mut rng(1)).unwrap();
    let advertised = issuer::<Ristretto255>(1).public_key();
    assert_eq!(batch.finalize(&advertised, &evaluation), Err(Error::Proof));
}

#[test]
fn the_client_refuses_an_evaluation_with_any_byte_altered_or_missing() {
    let issuer = issuer::<Ristretto255>(1);
    let finalize =
        |evaluation: &[u8]| batch::<Ristretto255>().finalize(&issuer.public_key(), evaluation);
    let evaluation =
        issuer.blind_evaluate(batch::<Ristretto255>().elements(), &mut rng(1)).unwrap();
    assert!(finalize(&evaluation).is_ok());
    for position in 0..evaluation.len() {
        let mut altered = evaluation.clone();
        altered[position] ^= 1 << (position % 8);
        assert!(finalize(&altered).is_err());
        assert_eq!(finalize(&evaluation[..position]), Err(Error::BatchSize));
    }
}

#[test]
fn an_authenticator_holds_only_whole_and_for_its_own_input_and_key() {
    let (right, wrong) = (issuer::<Ristretto255>(1), issuer::<Ristretto255>(2));
    let batch = batch::<Ristretto255>();
    let evaluation = right.blind_evaluate(batch.elements(), &mut rng(1)).unwrap();
    let authenticators = batch.finalize(&right.public_key(), &evaluation).unwrap();
    let first = &authenticators[..64];
    assert!(right.verify(b"one", first));
    assert!(!right.verify(b"two", first));
    assert!(!wrong.verify(b"one", first));
    assert!(!right.verify(b"one", &first[..63]));
    assert!(!right.verify(b"one", &[]));
}
