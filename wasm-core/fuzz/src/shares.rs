//! What a ring's server sends a client.

use crate::target::Target;
use postern_shares::{Index, Scheme};
use postern_test_support::rng;

pub const TARGETS: &[Target] = &[Target {
    name: "shares-index",
    samples: || vec![Index::build([1; 32], 100, &[[2; 32], [3; 32]]).unwrap().to_bytes()],
    check: index,
}];

/// No server can make a client build a large query, or one that names no slot.
fn index(input: &[u8]) -> bool {
    let Ok(index) = Index::from_bytes(input) else { return false };
    assert_eq!(index.to_bytes(), input);
    let rng = &mut rng(1);
    let [first, second] = &Scheme::new(2, 1).unwrap().split(&index, &[2; 32], rng)[..] else {
        panic!()
    };
    assert_eq!(first.iter().zip(second).map(|(a, b)| (a ^ b).count_ones()).sum::<u32>(), 1);
    let queries = Scheme::new(3, 1).unwrap().split(&index, &[2; 32], rng);
    assert!(queries.iter().all(|query| query.len() == index.slots() && query.len() <= 65_536));
    true
}
