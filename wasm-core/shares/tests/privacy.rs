//! Whatever any `threshold` servers see together is uniform, whichever key is asked for.

use postern_shares::{Index, Key, Scheme};
use postern_test_support::rng;

const KEYS: [Key; 2] = [[1; 32], [2; 32]];
/// Five for each pair of bytes.
const QUERIES: usize = 5 << 16;
/// In standard deviations. Fair samples pass all of these checks but once in 10,000 seeds.
const LIMIT: f64 = 5.0;

/// For each lookup of `asked`, each server's byte in the slots of the two keys.
fn observe(scheme: Scheme, asked: usize) -> Vec<Vec<[u8; 2]>> {
    let index = Index::build([0; 32], 16, &KEYS).unwrap();
    let slots = KEYS.map(|key| index.slot_of(&key));
    let mut rng = rng(asked as u64);
    let seen = |query: &Vec<u8>| slots.map(|slot| query[slot * query.len() / index.slots()]);
    (0..QUERIES)
        .map(|_| scheme.split(&index, &KEYS[asked], &mut rng).iter().map(seen).collect())
        .collect()
}

fn histogram(values: impl Iterator<Item = u16>, cells: usize) -> Vec<f64> {
    let mut counts = vec![0.0; cells];
    values.for_each(|value| counts[usize::from(value)] += 1.0);
    counts
}

fn deviations(chi_squared: f64, cells: usize) -> f64 {
    let freedom = (cells - 1) as f64;
    (chi_squared - freedom) / (2.0 * freedom).sqrt()
}

/// Pearson's test against the uniform distribution.
fn uniformity_score(counts: &[f64]) -> f64 {
    let expected = QUERIES as f64 / counts.len() as f64;
    deviations(counts.iter().map(|count| (count - expected).powi(2) / expected).sum(), counts.len())
}

/// Pearson's test of whether two samples come from one distribution.
fn difference([a, b]: &[Vec<f64>; 2]) -> f64 {
    let terms =
        a.iter().zip(b).filter(|&(a, b)| a + b > 0.0).map(|(a, b)| (a - b).powi(2) / (a + b));
    deviations(terms.clone().sum(), terms.count())
}

/// What each pair of servers sees in each of the two slots, under either key.
fn views_of_pairs(scheme: Scheme, servers: usize) -> Vec<[Vec<f64>; 2]> {
    let samples = [0, 1].map(|asked| observe(scheme, asked));
    let pairs = (0..servers).flat_map(|a| (0..a).map(move |b| (a, b)));
    let view = |((a, b), slot): ((usize, usize), usize)| {
        samples.each_ref().map(|sample| {
            histogram(
                sample.iter().map(|it| u16::from_be_bytes([it[a][slot], it[b][slot]])),
                1 << 16,
            )
        })
    };
    pairs.flat_map(|pair| [(pair, 0), (pair, 1)]).map(view).collect()
}

#[test]
fn no_two_of_five_servers_can_tell_the_keys_apart() {
    let views = views_of_pairs(Scheme::new(5, 2).unwrap(), 5);
    assert_eq!(views.len(), 20);
    for view in &views {
        assert!(view.iter().all(|counts| uniformity_score(counts).abs() < LIMIT));
        assert!(difference(view).abs() < LIMIT);
    }
}

#[test]
fn the_same_tests_catch_one_server_too_many() {
    for view in &views_of_pairs(Scheme::new(3, 1).unwrap(), 3) {
        assert!(view.iter().all(|counts| uniformity_score(counts) > 100.0 * LIMIT));
        assert!(difference(view) > 100.0 * LIMIT);
    }
}

#[test]
fn neither_of_two_servers_can_tell_the_keys_apart() {
    let samples = [0, 1].map(|asked| observe(Scheme::new(2, 1).unwrap(), asked));
    for (server, slot) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let view = samples
            .each_ref()
            .map(|it| histogram(it.iter().map(|it| it[server][slot].into()), 256));
        assert!(view.iter().all(|counts| uniformity_score(counts).abs() < LIMIT));
        assert!(difference(&view).abs() < LIMIT);
    }
}
