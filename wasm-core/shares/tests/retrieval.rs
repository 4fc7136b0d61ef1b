//! Whole lookups, with servers that are honest, silent or lying.

use postern_shares::{Error, Index, Key, Row, Scheme, Table};
use postern_test_support::rng;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::RngCore;

const WIDTH: usize = 208;

struct Database {
    keys: Vec<Key>,
    rows: Vec<Vec<u8>>,
    index: Index,
    slots: Vec<u32>,
    table: Table,
}

fn random(rng: &mut ChaCha8Rng, length: usize) -> Vec<u8> {
    (0..length).map(|_| rng.next_u32() as u8).collect()
}

fn keys(rng: &mut ChaCha8Rng, count: usize) -> Vec<Key> {
    (0..count).map(|_| random(rng, 32).try_into().unwrap()).collect()
}

impl Database {
    /// With rows of many lengths.
    fn new(rng: &mut ChaCha8Rng, count: usize) -> Self {
        let keys = keys(rng, count);
        let rows: Vec<_> = (0..count).map(|at| random(rng, 1 + at * 37 % WIDTH)).collect();
        let index = Index::build([1; 32], WIDTH as u16, &keys).unwrap();
        let (mut slots, mut table) = (vec![Table::EMPTY; index.slots()], Table::default());
        for ((number, key), row) in (1..).zip(&keys).zip(&rows) {
            slots[index.slot_of(key)] = number;
            table.insert(number, row);
        }
        Self { keys, rows, index, slots, table }
    }

    fn answers(&self, scheme: Scheme, at: usize, rng: &mut ChaCha8Rng) -> Vec<Option<Row>> {
        let answer = |query: &Vec<u8>| {
            Row::weighted_sum_vartime(WIDTH, &self.table.terms(&self.slots, query).unwrap())
        };
        scheme.split(&self.index, &self.keys[at], rng).iter().map(answer).map(Some).collect()
    }

    fn padded(&self, at: usize) -> Row {
        Row::new(&[&self.rows[at][..], &[0; WIDTH]].concat()[..WIDTH])
    }
}

/// Long multiplication and division of polynomials, unlike the crate's.
fn product(a: u8, b: u8) -> u8 {
    let wide =
        (0..8).filter(|bit| b >> bit & 1 == 1).fold(0u16, |sum, bit| sum ^ (u16::from(a) << bit));
    (8..15).rev().fold(
        wide,
        |rest, bit| if rest >> bit & 1 == 1 { rest ^ (0x11d << (bit - 8)) } else { rest },
    ) as u8
}

#[test]
fn both_kernels_agree_with_long_multiplication() {
    let rng = &mut rng(1);
    // Enough for several rows of each weight, and longer than the sum too.
    let rows: Vec<_> = (0..1500).map(|at| Row::new(&random(rng, at % (WIDTH + 40)))).collect();
    let terms: Vec<_> = rows.iter().zip(random(rng, rows.len())).collect();
    let at = |column| {
        let products = terms
            .iter()
            .map(|(row, weight)| product(*row.bytes().get(column).unwrap_or(&0), *weight));
        products.fold(0, |sum, it| sum ^ it)
    };
    let expected = Row::new(&(0..WIDTH).map(at).collect::<Vec<_>>());
    assert_eq!(Row::weighted_sum_vartime(WIDTH, &terms), expected);
    assert_eq!(Row::weighted_sum(WIDTH, &terms), expected);
}

#[test]
fn any_threshold_plus_one_answers_decode_and_fewer_do_not() {
    let rng = &mut rng(2);
    let database = Database::new(rng, 50);
    for (servers, threshold) in (2..=8).flat_map(|l| (1..l).map(move |t| (l, t))) {
        let scheme = Scheme::new(servers, threshold).unwrap();
        let at = rng.next_u32() as usize % 50;
        let all = database.answers(scheme, at, rng);
        for alive in 0..=u8::MAX >> (8 - servers) {
            let keep = |(server, answer): (usize, &Option<Row>)| {
                answer.clone().filter(|_| alive >> server & 1 == 1)
            };
            let candidates =
                scheme.decode(WIDTH, &all.iter().enumerate().map(keep).collect::<Vec<_>>());
            let found: Vec<_> = candidates.into_iter().map(|it| (it.row, it.agreeing)).collect();
            let is_enough = alive.count_ones() > threshold.into();
            assert_eq!(found, Vec::from_iter(is_enough.then(|| (database.padded(at), alive))));
        }
    }
}

#[test]
fn one_wrong_bit_identifies_the_faulty_server() {
    let rng = &mut rng(3);
    let (database, scheme) = (Database::new(rng, 50), Scheme::new(5, 2).unwrap());
    for (at, faulty) in (0..50).zip((0..5).cycle()) {
        let mut answers = database.answers(scheme, at, rng);
        answers[faulty].as_mut().unwrap().bytes_mut()[rng.next_u32() as usize % WIDTH] ^=
            1 << (at % 8);
        let candidates = scheme.decode(WIDTH, &answers);
        assert_eq!(
            (&candidates[0].row, candidates[0].agreeing),
            (&database.padded(at), 0b11111 ^ 1 << faulty)
        );
        assert!(candidates[1..].iter().all(|it| it.agreeing.count_ones() == 3));
    }
}

#[test]
fn with_two_faulty_servers_the_true_row_is_still_a_candidate() {
    let rng = &mut rng(4);
    let (database, scheme) = (Database::new(rng, 50), Scheme::new(5, 2).unwrap());
    let mut answers = database.answers(scheme, 7, rng);
    answers[..2].fill_with(|| Some(Row::new(&random(rng, WIDTH))));
    let candidates = scheme.decode(WIDTH, &answers);
    let right: Vec<_> = candidates.iter().filter(|it| it.row == database.padded(7)).collect();
    assert_eq!((candidates.len(), right.len(), right[0].agreeing), (10, 1, 0b11100));
}

#[test]
fn every_key_has_a_slot_of_its_own_in_a_table_that_is_barely_larger() {
    let rng = &mut rng(5);
    for count in (0..40).chain([1702, 17_020, 58_000]) {
        let keys = keys(rng, count);
        let index =
            Index::from_bytes(&Index::build([2; 32], 9, &keys).unwrap().to_bytes()).unwrap();
        let slots: std::collections::BTreeSet<_> =
            keys.iter().map(|key| index.slot_of(key)).collect();
        assert_eq!(slots.len(), count);
        assert!(index.slots() <= count * 9 / 8 + 32, "{count} keys take {}", index.slots());
    }
}

#[test]
fn invalid_keys_schemes_and_queries_are_refused() {
    let rng = &mut rng(6);
    assert_eq!(Index::build([0; 32], 1, &[[1; 32]; 2]), Err(Error::Keys));
    assert_eq!(Index::build([0; 32], 1, &keys(rng, 60_000)), Err(Error::Keys));
    for (servers, threshold) in [(1, 0), (5, 0), (5, 5), (9, 2)] {
        assert_eq!(Scheme::new(servers, threshold).err(), Some(Error::Scheme));
    }
    let Database { mut table, slots, .. } = Database::new(rng, 3);
    assert_eq!(table.terms(&slots, &[0; 15]).err(), Some(Error::QueryLength));
    table.remove(2);
    assert_eq!(table.terms(&slots, &[0; 16]).err(), Some(Error::Row));
}
