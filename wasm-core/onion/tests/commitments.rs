//! Key commitments, under identity keys that tor made.

use postern_onion::{Commitments, CommitmentsError, Entry, Identity, Period, Signer};
use postern_test_support::bytes;
use serde_json::Value;

const NOW: u64 = 1_798_188_320;
const ENTRIES: [Entry; 3] = [[1; 64], [2; 64], [3; 64]];

fn vector(number: usize) -> Value {
    let index = std::fs::read_to_string("vectors/index.json").unwrap();
    serde_json::from_str::<Value>(&index).unwrap()["descriptors"][number].take()
}

fn identity(number: usize) -> Identity {
    let key = bytes(&vector(number)["expanded_secret_key_hex"]);
    Identity::from_expanded(key.as_chunks().0.try_into().unwrap()).unwrap()
}

fn period(later: u64) -> Period {
    Period::at(NOW + later * 86_400, Period::PUBLIC_LENGTH)
}

fn signed(period: Period, entries: &[Entry]) -> Vec<u8> {
    let identity = identity(0);
    identity.certify(period).sign(&identity.address(), period, entries).unwrap()
}

fn list(period: Period, entries: &[Entry]) -> Commitments {
    Commitments::from_bytes(&signed(period, entries), NOW).unwrap()
}

#[test]
fn a_list_is_stored_under_the_same_key_as_tors_descriptor() {
    assert_eq!(identity(0).address().to_string(), vector(0)["onion_address"]);
    let list = list(period(0), &ENTRIES);
    assert_eq!(list.blinded_key().0[..], bytes(&vector(0)["blinded_key_hex"]));
    assert_eq!(list.open(&identity(0).address(), period(0)).unwrap(), ENTRIES);
}

#[test]
fn it_opens_only_for_its_own_address_and_period() {
    let list = list(period(0), &ENTRIES);
    for (number, period) in [(1, period(0)), (0, period(1))] {
        let opened = list.open(&identity(number).address(), period);
        assert_eq!(opened, Err(CommitmentsError::OtherService));
    }
}

#[test]
fn it_expires_six_hours_after_its_period() {
    let (bytes, end) = (signed(period(0), &ENTRIES), period(1).start() + 6 * 3600);
    assert_eq!(Commitments::from_bytes(&bytes, end).unwrap().expires(), end);
    assert_eq!(Commitments::from_bytes(&bytes, end + 1), Err(CommitmentsError::Expired));
}

#[test]
fn two_periods_share_nothing_with_each_other_or_with_the_entries() {
    let [today, tomorrow] = [0, 1].map(|later| signed(period(later), &ENTRIES));
    for run in today.windows(8) {
        assert!(!tomorrow.windows(8).any(|other| other == run));
        assert!(!ENTRIES.iter().any(|entry| entry.starts_with(run)));
    }
}

#[test]
fn only_appending_extends_a_list() {
    let [a, b, c] = ENTRIES;
    let earlier = list(period(0), &[a, b]);
    assert!(list(period(0), &[a, b]).extends(&earlier));
    assert!(list(period(0), &[a, b, c]).extends(&earlier));
    for entries in [&[a][..], &[b, a], &[a, c], &[c, a, b]] {
        assert!(!list(period(0), entries).extends(&earlier));
    }
    assert!(!list(period(1), &[a]).extends(&list(period(0), &[])));
}

#[test]
fn no_altered_cut_or_long_list_is_accepted() {
    let bytes = signed(period(0), &ENTRIES);
    for position in 0..bytes.len() {
        let mut altered = bytes.clone();
        altered[position] ^= 1 << (position % 8);
        assert!(Commitments::from_bytes(&altered, NOW).is_err(), "byte {position}");
        assert!(Commitments::from_bytes(&bytes[..position], NOW).is_err());
    }
    let (identity, too_many) = (identity(0), [[0; 64]; 17]);
    let signed = identity.certify(period(0)).sign(&identity.address(), period(0), &too_many);
    assert_eq!(signed, Err(CommitmentsError::TooLong));
    let padded = [&bytes[..], &[0; 14 * 80]].concat();
    assert_eq!(Commitments::from_bytes(&padded, NOW), Err(CommitmentsError::TooLong));
}

#[test]
fn a_stored_signer_serves_its_own_period_only() {
    let address = identity(0).address();
    let stored = identity(0).certify(period(0)).to_bytes();
    let signer = Signer::from_bytes(&stored, &address, period(0)).unwrap();
    assert_eq!(signer.sign(&address, period(0), &ENTRIES).unwrap(), signed(period(0), &ENTRIES));

    let refusal = |bytes: &[u8], period| Signer::from_bytes(bytes, &address, period).err();
    assert_eq!(refusal(&stored, period(1)), Some(CommitmentsError::OtherService));
    let other_key = [&[7; 32], &stored[32..]].concat();
    assert_eq!(refusal(&other_key, period(0)), Some(CommitmentsError::Malformed));
}
