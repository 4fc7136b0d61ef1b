//! Addresses, key commitments, and a descriptor layer by layer.

mod service;

use crate::target::Target;
use data_encoding::BASE64;
use postern_onion::{Address, Commitments, Descriptor, Error, Signer};
use service::{ADDRESS, BLINDED, IDENTITY, PERIOD, SIGNING, block, descriptor, encrypt};

pub const TARGETS: &[Target] = &[
    Target {
        name: "onion-address",
        samples: || vec![format!(" <http://a@www.{}.:80/b?c> ", *ADDRESS).into()],
        check: address,
    },
    Target { name: "onion-text", samples: || vec![small().to_text().into()], check: text },
    Target { name: "onion-packed", samples: || vec![small().to_packed()], check: packed },
    Target {
        name: "onion-certificate",
        samples: || vec![BLINDED.cert_body(8)],
        check: certificate,
    },
    Target { name: "onion-outer", samples: || vec![outer_around(&inner_sample())], check: outer },
    Target {
        name: "onion-inner",
        samples: || vec![inner_sample()],
        check: |input| outer(&outer_around(input)),
    },
    Target { name: "onion-commitments", samples: || vec![unsigned_list()], check: commitments },
    Target {
        name: "onion-signer",
        samples: || vec![IDENTITY.certify(PERIOD).to_bytes()],
        check: signer,
    },
];

const NOW: u64 = 1_798_188_320;
const DELEGATION_BYTES: usize = 73;

fn address(input: &[u8]) -> bool {
    let pasted = String::from_utf8_lossy(input);
    let Ok(address) = pasted.parse::<Address>() else { return false };
    assert!(pasted.to_ascii_lowercase().contains(&address.to_string()[..56]));
    assert_eq!(address.to_string().parse(), Ok(address));
    true
}

fn small() -> Descriptor {
    Descriptor::from_text(&descriptor(&BLINDED.cert_body(8), b"text"), NOW).unwrap()
}

// Without the keys, nothing but the sample can be made to pass.

fn text(input: &[u8]) -> bool {
    let read = Descriptor::from_text(&String::from_utf8_lossy(input), NOW);
    read.inspect(|it| assert_eq!(*it, small())).is_ok()
}

fn packed(input: &[u8]) -> bool {
    Descriptor::from_packed(input, NOW).inspect(|_| assert_eq!(input, small().to_packed())).is_ok()
}

fn signer(input: &[u8]) -> bool {
    let read = Signer::from_bytes(input, &ADDRESS, PERIOD);
    read.inspect(|_| assert_eq!(input, IDENTITY.certify(PERIOD).to_bytes())).is_ok()
}

// From here on, the service signs the input.

fn certificate(body: &[u8]) -> bool {
    let Ok(read) = Descriptor::from_text(&descriptor(body, b""), NOW) else { return false };
    assert_eq!(read.blinded_key().0, BLINDED.public());
    assert_eq!(read.signing_key(), SIGNING.public());
    assert!(read.expires() >= NOW);
    assert_eq!(Descriptor::from_packed(&read.to_packed(), NOW), Ok(read));
    true
}

fn inner_sample() -> Vec<u8> {
    let key = BASE64.encode(&[5; 32]);
    let certified =
        |purpose| block("ED25519 CERT", &SIGNING.signed("", &SIGNING.cert_body(purpose)));
    let text = format!(
        "create2-formats 2\nflow-control 1-2 31\npow-params v1 {key} 9 2026-12-25T10:00:00\n\
         introduction-point {}\nonion-key ntor {key}\nauth-key\n{}\
         enc-key ntor {key}\nenc-key-cert\n{}",
        BASE64.encode(&[1, 0, 6, 127, 0, 0, 1, 0, 80]),
        certified(0x09),
        certified(0x0b),
    );
    text.into()
}

fn outer_around(inner: &[u8]) -> Vec<u8> {
    let [key, id, iv] = [32, 8, 16].map(|length| BASE64.encode(&vec![5; length]));
    let inner = block("MESSAGE", &encrypt("hsdir-encrypted-data", inner));
    format!("desc-auth-ephemeral-key {key}\nauth-client {id} {iv} {iv}\nencrypted\n{inner}").into()
}

fn outer(layer: &[u8]) -> bool {
    let read = Descriptor::from_text(&descriptor(&BLINDED.cert_body(8), layer), NOW);
    let Ok(read) = read.inspect_err(|error| assert_eq!(*error, Error::TooLong)) else {
        return false;
    };
    let Ok(contents) = read.open(&ADDRESS, PERIOD, Some(&[1; 32]), NOW) else { return false };
    assert!(contents.introduction_points.len() <= 20);
    assert!(contents.introduction_points.iter().all(|point| point.auth_key == SIGNING.public()));
    let shown = [contents.flow_control.map(|it| it.0), contents.pow.map(|it| it.expires)];
    let is_harmless = |c: char| c.is_ascii_digit() || ",-:T".contains(c);
    assert!(shown.iter().flatten().all(|text| text.chars().all(is_harmless)));
    true
}

fn unsigned_list() -> Vec<u8> {
    [&[1], BLINDED.public(), SIGNING.public(), &(2 * NOW).to_be_bytes(), &[5; 160]].concat()
}

fn commitments(input: &[u8]) -> bool {
    let (delegation, entries) = input.split_at(DELEGATION_BYTES.min(input.len()));
    let delegation = BLINDED.signed("Postern commitments v1 delegation\0", delegation);
    let list = SIGNING.signed("Postern commitments v1 list\0", &[&delegation, entries].concat());
    let Ok(list) = Commitments::from_bytes(&list, NOW) else { return false };
    assert!(list.extends(&list) && list.expires() >= NOW);
    let Ok(opened) = list.open(&ADDRESS, PERIOD) else { return false };
    assert!(opened.len() <= Commitments::MAX_ENTRIES && opened.len() * 80 == entries.len());
    true
}
