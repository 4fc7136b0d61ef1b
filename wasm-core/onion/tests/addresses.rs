//! Addresses as people paste them, and time periods.

use postern_onion::{Address, AddressError, Period};
use std::num::NonZeroU32;

const LABEL: &str = "mdbaf2pazpqrnza7tzovn4y72ryp2bhsha44phllsacqop4manrsckyd";

fn parse(pattern: &str) -> Result<String, AddressError> {
    pattern.replace('*', LABEL).parse::<Address>().map(|address| address.to_string())
}

#[test]
fn every_way_of_pasting_gives_the_same_address() {
    for pattern in [
        "*",
        "*.onion",
        "*.onion.",
        "www.*",
        " \t*.onion\r\n",
        "\u{feff}\"*.onion\"",
        "<http://*.onion/>",
        "a.b.*.onion:8080",
        "https://user:password@www.*.onion:443/a/b?c=http://example.org#d",
        "*.onion/?next=http://example.org",
        "git+ssh://git@*.onion/repo.git",
        &format!("HTTP://{}.ONION", LABEL.to_uppercase()),
    ] {
        assert_eq!(parse(pattern), Ok(format!("{LABEL}.onion")), "{pattern}");
    }
}

#[test]
fn each_mistake_is_named() {
    for (pattern, error) in [
        ("", AddressError::NotOnion),
        ("https://example.org/*.onion", AddressError::NotOnion),
        ("*.onion.example.org", AddressError::NotOnion),
        ("http://*.onion@example.org/", AddressError::NotOnion),
        ("http://abcdefghij234567.onion/", AddressError::Version2),
        ("*a.onion", AddressError::Length(57)),
        (&LABEL[1..], AddressError::Length(55)),
        (&LABEL.replacen('o', "0", 1), AddressError::Character(19)),
        (&LABEL.replacen('a', "а", 1), AddressError::Character(4)),
    ] {
        assert_eq!(parse(pattern), Err(error), "{pattern}");
    }
}

#[test]
fn a_wrong_letter_anywhere_is_a_typo() {
    for (position, letter) in LABEL.char_indices() {
        let other = if letter == 'x' { "y" } else { "x" };
        let typo = [&LABEL[..position], other, &LABEL[position + 1..]].concat();
        assert_eq!(parse(&typo), Err(AddressError::Checksum), "{typo}");
    }
}

#[test]
fn keys_of_small_order_or_with_torsion_are_refused() {
    use curve25519_dalek::constants::{ED25519_BASEPOINT_POINT, EIGHT_TORSION};
    let identity = EIGHT_TORSION[0];
    for point in [identity, EIGHT_TORSION[1], ED25519_BASEPOINT_POINT + EIGHT_TORSION[1]] {
        assert_eq!(Address::from_key(point.compress().to_bytes()), Err(AddressError::Key));
    }
    assert!(Address::from_key(ED25519_BASEPOINT_POINT.compress().to_bytes()).is_ok());
}

#[test]
fn periods_change_half_way_through_their_length() {
    let noon = 1_798_200_000;
    let numbers = |length| [noon - 1, noon].map(|time| Period::at(time, length).number);
    assert_eq!(numbers(Period::PUBLIC_LENGTH), [20_811, 20_812]);

    let short = NonZeroU32::new(4).unwrap();
    assert_eq!([0, 359, 360, 599, 600].map(|time| Period::at(time, short).number), [0, 0, 1, 1, 2]);
}
