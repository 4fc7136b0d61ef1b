//! A service can put anything in the inner layer, and sign it.

use super::*;
use crate::encryption::Keys;
use crate::{Address, Descriptor};
use postern_test_support::rng;
use rand_core::RngCore;

const NOW: u64 = 1_798_188_582;

/// A real inner layer, and the key that its certificates are signed with.
fn sample() -> (String, [u8; 32]) {
    let text = include_str!("../../vectors/pow-effort-nonzero.txt");
    let address: Address =
        "2vk47wu3awuxjr7ftd4dlv2z3epk3hu5d2aqkx6ice7ve5g5v3gwo4yd".parse().unwrap();
    let descriptor = Descriptor::from_text(text, NOW).unwrap();
    let (blinded_key, revision) = (descriptor.blinded_key(), descriptor.revision());
    let keys = Keys { blinded_key, revision, subcredential: address.subcredential(&blinded_key) };
    let items = document::parse(text, "text").unwrap();
    let ciphertext = one(&items, "superencrypted").unwrap().block().unwrap();
    (keys.decrypt_both(ciphertext, None).unwrap(), descriptor.signing_key())
}

#[test]
fn unknown_lines_and_schemes_are_skipped() {
    let (text, key) = sample();
    let extended = format!("novelty 1 2\npow-params v2 ?\n{text}\nonion-key other ?\n");
    assert_eq!(
        Contents::parse(&extended, &key, NOW).unwrap(),
        Contents::parse(&text, &key, NOW).unwrap()
    );
}

#[test]
fn introduction_points_need_a_current_certificate_from_the_signing_key() {
    let (text, key) = sample();
    assert_eq!(Contents::parse(&text, &[1; 32], NOW), Err(Error::Signature("enc-key-cert")));
    assert_eq!(Contents::parse(&text, &key, NOW + 30 * 86_400), Err(Error::Expired));
}

#[test]
fn repeats_excess_and_text_that_is_unsafe_to_show_are_refused() {
    let (text, key) = sample();
    let points = &text[text.find(INTRODUCTION_POINT).unwrap()..];
    for (altered, part) in [
        (format!("create2-formats 2\n{text}"), "create2-formats"),
        (format!("{text}{}", format!("\n{points}").repeat(6)), "list of introduction points"),
        (text.replace("flow-control 1-2", "flow-control <b>"), "flow-control"),
        (text.replace("2026-12-25T", "\x1b[2J-12-25T"), "pow-params v1"),
    ] {
        assert_eq!(Contents::parse(&altered, &key, NOW), Err(Error::Malformed(part)));
    }
}

#[test]
fn damage_never_panics_and_never_yields_an_uncertified_key() {
    let (text, key) = sample();
    let genuine = Contents::parse(&text, &key, NOW).unwrap().introduction_points;
    let mut rng = rng(1);
    for _ in 0..2000 {
        let start = rng.next_u32() as usize % text.len();
        let end = (start + rng.next_u32() as usize % 80).min(text.len());
        let filler =
            ["", " ", "\n", "A", "=", "é", "\n-----BEGIN X-----\n"][rng.next_u32() as usize % 7];
        let damaged = [&text[..start], filler, &text[end..]].concat();
        for point in Contents::parse(&damaged, &key, NOW).map_or(vec![], |c| c.introduction_points)
        {
            assert!(genuine.iter().any(|known| known.auth_key == point.auth_key));
        }
    }
}
