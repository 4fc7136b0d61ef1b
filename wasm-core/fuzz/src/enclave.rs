//! What a host or a client hands an enclave that holds one record.

use crate::target::Target;
use postern_enclave::{Attester, Enclave, Envelope, Purpose};
use postern_onion::{Identity, Period};
use postern_test_support::rng;
use rand_chacha::ChaCha8Rng;
use std::sync::LazyLock;

pub const TARGETS: &[Target] = &[
    Target { name: "enclave-call", samples: calls, check: call },
    Target { name: "enclave-upload", samples: || vec![LIST.clone()], check: upload },
];

const PERIOD: Period = Period { number: 20_811, length: Period::PUBLIC_LENGTH };
const WIDTH: u16 = 2048;

/// An upload of key commitments.
static LIST: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let identity = Identity::from_expanded([[7; 32]; 2]).unwrap();
    let list = identity.certify(PERIOD).sign(&identity.address(), PERIOD, &[[1; 64]]).unwrap();
    [&[1][..], &(list.len() as u16).to_be_bytes(), &list].concat()
});

struct FakeAttester;

impl Attester for FakeAttester {
    fn is_simulated(&self) -> bool {
        true
    }

    fn sealing_key(&self) -> &[u8] {
        &[0; 16]
    }

    fn quote(&mut self, report_data: &[u8; 64]) -> Option<Vec<u8>> {
        Some(report_data.to_vec())
    }
}

/// A deterministic enclave: even its keys are the same each time.
struct Fixture {
    enclave: Enclave<FakeAttester, ChaCha8Rng>,
    key: [u8; 32],
}

impl Fixture {
    fn new() -> Self {
        let mut enclave = Enclave::new(FakeAttester, rng(1));
        enclave.call(&[&[1][..], &WIDTH.to_be_bytes()].concat()).unwrap();
        enclave.call(&[7, 0, 0, 0, 1, 9, 9, 9]).unwrap();
        let key = enclave.call(&[2, 0, 0, 0, 0]).unwrap()[..32].try_into().unwrap();
        Self { enclave, key }
    }

    fn seal(&self, purpose: Purpose, message: &[u8]) -> Envelope {
        Envelope::seal(&self.key, 0, purpose, message, &mut rng(2)).unwrap()
    }

    fn upload_call(&self, message: &[u8]) -> Vec<u8> {
        let now = (PERIOD.start() as u32).to_be_bytes();
        [&[5][..], &now, &[1], &self.seal(Purpose::Upload, message).request].concat()
    }
}

fn calls() -> Vec<Vec<u8>> {
    let mut fixture = Fixture::new();
    let upload = fixture.upload_call(&LIST);
    let stored = fixture.enclave.call(&upload).unwrap();
    let slots = [&[9, 0, 16, 0, 0, 0, 2][..], &[0, 0, 0, 1, 0, 0, 0, 0]].concat();
    vec![
        vec![2, 0, 0, 0, 1],
        [&[3, 0, 0], &stored[3 + 1524..]].concat(),
        vec![4, 0xff, 0, 0, 0],
        upload,
        [vec![6], fixture.seal(Purpose::Lookup, &[0; 32]).request].concat(),
        vec![7, 0, 0, 0, 2, 5],
        vec![8, 0, 0, 0, 1],
        [slots, fixture.seal(Purpose::Share, &[3, 4]).request].concat(),
    ]
}

/// After any call, a lookup still gets a reply of the one size.
fn call(input: &[u8]) -> bool {
    let mut fixture = Fixture::new();
    let is_accepted = fixture.enclave.call(input).is_ok();
    let lookup = fixture.seal(Purpose::Lookup, &[0; 32]);
    let reply = fixture.enclave.call(&[&[6], &lookup.request[..]].concat()).unwrap();
    assert_eq!(lookup.open(&reply).unwrap(), [0; WIDTH as usize]);
    is_accepted
}

/// Nothing is stored but what was signed.
fn upload(message: &[u8]) -> bool {
    let mut fixture = Fixture::new();
    let is_stored = fixture.enclave.call(&fixture.upload_call(message)).unwrap()[0] == 3;
    assert_eq!(is_stored, message.starts_with(&LIST));
    is_stored
}
