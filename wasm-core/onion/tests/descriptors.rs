//! Descriptors that tor published on a private network.

use postern_onion::{Address, Contents, Descriptor, Error, Period};
use postern_test_support::{bytes, rng};
use rand_core::RngCore;
use serde_json::{Value, json};

struct Sample {
    vector: Value,
    text: String,
    address: Address,
    period: Period,
    now: u64,
    client_key: Option<[u8; 32]>,
}

fn samples() -> Vec<Sample> {
    let read = |name: &str| std::fs::read_to_string(format!("vectors/{name}")).unwrap();
    let index: Value = serde_json::from_str(&read("index.json")).unwrap();
    let sample = |vector: &Value| {
        let now = vector["captured_at_unix"].as_u64().unwrap();
        let client_key = vector.get("client_auth_x25519_private_hex");
        Sample {
            vector: vector.clone(),
            text: read(vector["file"].as_str().unwrap()),
            address: vector["onion_address"].as_str().unwrap().parse().unwrap(),
            period: Period::at(now, Period::PUBLIC_LENGTH),
            now,
            client_key: client_key.map(|key| bytes(key).try_into().unwrap()),
        }
    };
    index["descriptors"].as_array().unwrap().iter().map(sample).collect()
}

fn sample(file: &str) -> Sample {
    samples().into_iter().find(|sample| sample.vector["file"] == file).unwrap()
}

impl Sample {
    fn descriptor(&self) -> Descriptor {
        Descriptor::from_text(&self.text, self.now).unwrap()
    }

    fn open(&self, client_key: Option<&[u8; 32]>) -> Result<Contents, Error> {
        self.descriptor().open(&self.address, self.period, client_key, self.now)
    }
}

/// In the vectors' form.
fn describe(descriptor: &Descriptor, contents: &Contents) -> Value {
    let points = contents.introduction_points.iter().map(|point| {
        let links = point.link_specifiers.iter();
        let links = links.map(|link| json!({ "type": link.kind, "hex": hex::encode(&link.bytes) }));
        json!({
            "link_specifiers": links.collect::<Value>(),
            "onion_key_ntor_hex": hex::encode(point.onion_key),
            "auth_key_hex": hex::encode(point.auth_key),
            "enc_key_ntor_hex": hex::encode(point.encryption_key),
        })
    });
    let pow = contents.pow.as_ref().map(|pow| {
        json!({ "seed_hex": hex::encode(pow.seed), "suggested_effort": pow.suggested_effort, "expires": pow.expires })
    });
    json!({
        "lifetime_minutes": descriptor.lifetime_minutes(),
        "revision_counter": descriptor.revision(),
        "signing_key_hex": hex::encode(descriptor.signing_key()),
        "create2_formats": contents.create2_formats,
        "flow_control": contents.flow_control.as_ref().map(|(range, step)| format!("{range} {step}")),
        "pow_params": pow,
        "intro_points": points.collect::<Value>(),
    })
}

#[test]
fn every_sample_gives_its_expected_keys_and_fields() {
    assert_eq!(samples().len(), 6);
    for sample in samples() {
        let Sample { vector, address, period, .. } = &sample;
        let blinded = address.blind(*period);
        assert_eq!(address.key()[..], bytes(&vector["identity_key_hex"]));
        assert_eq!(period.number, vector["period_number"]);
        assert_eq!(blinded.0[..], bytes(&vector["blinded_key_hex"]));
        assert_eq!(address.subcredential(&blinded)[..], bytes(&vector["subcredential_hex"]));

        let contents = sample.open(sample.client_key.as_ref()).unwrap();
        for (field, value) in describe(&sample.descriptor(), &contents).as_object().unwrap() {
            assert_eq!(*value, vector["expected"][field], "{field} of {}", vector["file"]);
        }
    }
}

#[test]
fn the_packed_form_gives_the_text_back_byte_for_byte() {
    for sample in samples() {
        let packed = sample.descriptor().to_packed();
        assert_eq!(packed.len(), sample.vector["packed_bytes"]);
        assert_eq!(Descriptor::from_packed(&packed, sample.now).unwrap().to_text(), sample.text);
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let Sample { text, now, .. } = sample("plain.txt");
    for saved in [
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
        format!("\n {text}\n\n"),
        text.trim().into(),
    ] {
        assert_eq!(Descriptor::from_text(&saved, now).unwrap().to_text(), text);
    }
}

#[test]
fn it_expires_with_its_certificate() {
    let sample = sample("plain.txt");
    let expires = 1_798_383_600; // 2026-12-27T15:00:00Z
    assert_eq!(Descriptor::from_text(&sample.text, expires).unwrap().expires(), expires);
    assert_eq!(Descriptor::from_text(&sample.text, expires + 1), Err(Error::Expired));
    let late = sample.descriptor().open(&sample.address, sample.period, None, expires + 1);
    assert_eq!(late, Err(Error::Expired));
}

#[test]
fn it_opens_only_for_its_own_address_and_period() {
    let (own, other) = (sample("plain.txt"), sample("intro-20.txt"));
    let next = Period { number: own.period.number + 1, ..own.period };
    let shorter = Period { length: 720.try_into().unwrap(), ..own.period };
    for (address, period) in
        [(other.address, own.period), (own.address, next), (own.address, shorter)]
    {
        assert_eq!(
            own.descriptor().open(&address, period, None, own.now),
            Err(Error::OtherService)
        );
    }
}

#[test]
fn a_restricted_service_needs_the_right_client_key_and_an_open_one_none() {
    let restricted = sample("client-auth.txt");
    assert_eq!(restricted.open(None), Err(Error::NeedsClientKey));
    assert_eq!(restricted.open(Some(&[7; 32])), Err(Error::WrongClientKey));
    assert!(sample("plain.txt").open(Some(&[7; 32])).is_ok());
}

#[test]
fn each_kind_of_tampering_is_named() {
    let Sample { text, now, .. } = sample("plain.txt");
    for (from, to, error) in [
        ("hs-descriptor 3", "hs-descriptor 4", Error::Malformed("hs-descriptor")),
        ("lifetime 180", "lifetime 721", Error::Malformed("descriptor-lifetime")),
        ("lifetime 180", "lifetime 181", Error::Signature("body")),
        ("counter 3", "counter 4", Error::Signature("body")),
        ("counter 3", "counter 03", Error::Layout),
        ("superencrypted\n", "unsigned extra\nsuperencrypted\n", Error::Layout),
        ("AQgAB59f", "AQgAB69f", Error::Signature("certificate")),
        ("AQgAB59f", "AQkAB59f", Error::Malformed("certificate")),
        ("-----END MESSAGE-----\n", "", Error::Malformed("text")),
        ("vrPx", &format!("{}vrPx", format!("{}\n", "A".repeat(64)).repeat(600)), Error::TooLong),
    ] {
        assert_eq!(Descriptor::from_text(&text.replacen(from, to, 1), now), Err(error), "{from}");
    }
}

#[test]
fn no_altered_or_cut_packed_form_is_accepted() {
    let sample = sample("plain.txt");
    let packed = sample.descriptor().to_packed();
    let mut rng = rng(1);
    let in_ciphertext: Vec<_> = (0..200).map(|_| rng.next_u32() as usize % packed.len()).collect();
    for position in (0..160).chain(packed.len() - 64..packed.len()).chain(in_ciphertext) {
        let mut altered = packed.clone();
        altered[position] ^= 1 << (rng.next_u32() % 8);
        assert!(Descriptor::from_packed(&altered, sample.now).is_err(), "byte {position}");
        assert!(Descriptor::from_packed(&packed[..position], sample.now).is_err());
    }
}
