//! The published vectors of RFC 9497, RFC 9578 and the batched-tokens draft.

mod fixtures;

use fixtures::public_vectors;
use postern_test_support::bytes;
use postern_token::{BlindedBatch, Issuer, P384, Ristretto255, Suite};
use rand_core::{CryptoRng, RngCore, impls};
use serde_json::Value;

const INPUT_BYTES: usize = 98;

/// Makes each random scalar come out as the vector says, through the interface that users call.
struct Scalars(std::vec::IntoIter<Vec<u8>>);

impl Scalars {
    fn new<S: Suite>(scalars: &[u8]) -> Self {
        let scalars: Vec<_> = scalars.chunks(S::PROOF_BYTES / 2).map(Vec::from).collect();
        Self(scalars.into_iter())
    }
}

impl CryptoRng for Scalars {}

impl RngCore for Scalars {
    /// ristretto255 reduces 64 little-endian bytes, so padding leaves the scalar as it is.
    fn fill_bytes(&mut self, destination: &mut [u8]) {
        let mut scalar = self.0.next().unwrap();
        scalar.resize(destination.len(), 0);
        destination.copy_from_slice(&scalar);
    }

    fn try_fill_bytes(&mut self, destination: &mut [u8]) -> Result<(), rand_core::Error> {
        self.fill_bytes(destination);
        Ok(())
    }

    fn next_u32(&mut self) -> u32 {
        impls::next_u32_via_fill(self)
    }

    fn next_u64(&mut self) -> u64 {
        impls::next_u64_via_fill(self)
    }
}

fn check_rfc9497<S: Suite>(file: &str) {
    let suite = public_vectors(&format!("privacy-pass/{file}"));
    let issuer =
        Issuer::<S>::derive_key_pair(&bytes(&suite["seed"]), &bytes(&suite["keyInfo"])).unwrap();
    assert_eq!(issuer.public_key(), bytes(&suite["pkSm"]));

    for case in suite["vectors"].as_array().unwrap() {
        let inputs = case["Input"].as_str().unwrap().split(',');
        let inputs = inputs.map(|input| bytes(&input.into())).collect();
        let mut blinds = Scalars::new::<S>(&bytes(&case["Blind"]));
        let batch = BlindedBatch::<S>::new(inputs, &mut blinds).unwrap();
        assert_eq!(batch.elements(), bytes(&case["BlindedElement"]));

        let mut proof_scalar = Scalars::new::<S>(&bytes(&case["Proof"]["r"]));
        let evaluation = issuer.blind_evaluate(batch.elements(), &mut proof_scalar).unwrap();
        let expected = [&case["EvaluationElement"], &case["Proof"]["proof"]].map(bytes);
        assert_eq!(evaluation, expected.concat());

        let outputs = batch.finalize(&issuer.public_key(), &evaluation).unwrap();
        assert_eq!(outputs, bytes(&case["Output"]));
    }
}

/// A field that single issuance names in the singular and batches in the plural.
fn one_or_many(case: &Value, name: &str) -> Vec<Vec<u8>> {
    match case.get(name) {
        Some(single) => vec![bytes(single)],
        None => case[format!("{name}s")].as_array().unwrap().iter().map(bytes).collect(),
    }
}

/// The arithmetic only. The SDK's tests check the framing with the same files.
fn check_issuance<S: Suite>(file: &str) {
    let cases = public_vectors(&format!("privacy-pass/{file}"));
    for case in cases.as_array().unwrap() {
        let issuer = Issuer::<S>::from_secret_key(&bytes(&case["skS"])).unwrap();
        assert_eq!(issuer.public_key(), bytes(&case["pkS"]));

        let tokens = one_or_many(case, "token");
        let (inputs, authenticators): (Vec<_>, Vec<_>) =
            tokens.iter().map(|token| token.split_at(INPUT_BYTES)).unzip();
        for (input, authenticator) in inputs.iter().zip(&authenticators) {
            assert!(issuer.verify(input, authenticator));
        }

        let mut blinds = Scalars::new::<S>(&one_or_many(case, "blind").concat());
        let inputs = inputs.into_iter().map(Vec::from).collect();
        let batch = BlindedBatch::<S>::new(inputs, &mut blinds).unwrap();
        assert!(bytes(&case["token_request"]).ends_with(batch.elements()));

        // These files leave out the proof's random scalar, so only the elements can be compared.
        let (response, length) = (bytes(&case["token_response"]), batch.elements().len());
        let theirs = &response[response.len() - length - S::PROOF_BYTES..];
        let ours = issuer.blind_evaluate(batch.elements(), &mut Scalars::new::<S>(&[1; 96]));
        assert_eq!(ours.unwrap()[..length], theirs[..length]);

        let outputs = batch.finalize(&issuer.public_key(), theirs).unwrap();
        assert_eq!(outputs, authenticators.concat());
    }
}

#[test]
#[cfg_attr(no_shared_folder, ignore = "needs the public vectors in ../shared")]
fn rfc9497_ristretto255() {
    check_rfc9497::<Ristretto255>("rfc9497-voprf-ristretto255-sha512.json");
}

#[test]
#[cfg_attr(no_shared_folder, ignore = "needs the public vectors in ../shared")]
fn rfc9497_p384() {
    check_rfc9497::<P384>("rfc9497-voprf-p384-sha384.json");
}

#[test]
#[cfg_attr(no_shared_folder, ignore = "needs the public vectors in ../shared")]
fn rfc9578_type_1() {
    check_issuance::<P384>("rfc9578-type1.json");
}

#[test]
#[cfg_attr(no_shared_folder, ignore = "needs the public vectors in ../shared")]
fn batched_tokens_type_1() {
    check_issuance::<P384>("batched-07-amortized-type1.json");
}

#[test]
#[cfg_attr(no_shared_folder, ignore = "needs the public vectors in ../shared")]
fn batched_tokens_type_5() {
    check_issuance::<Ristretto255>("batched-07-single-type5.json");
    check_issuance::<Ristretto255>("batched-07-amortized-type5.json");
}
