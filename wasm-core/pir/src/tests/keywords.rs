//! The public interface, mostly on a small ring for speed.

use super::rng;
use crate::handover::Handle;
use crate::{Crs, Error, Kernel, Key, Layout, Lookup, Table};
use rand_chacha::ChaCha8Rng;
use rand_core::RngCore;
use std::collections::BTreeMap;

struct Fixture {
    crs: Crs,
    table: Table,
    rng: ChaCha8Rng,
    /// What the table should hold, with `None` for what it once held.
    model: BTreeMap<Key, Option<Vec<u8>>>,
}

const SEGMENTS: usize = 5;
/// For the small ring.
const LONGEST_VALUE: usize = SEGMENTS * 88 - 34;

fn key(number: u32) -> Key {
    std::array::from_fn(|position| number.to_be_bytes()[position % 4])
}

impl Fixture {
    fn new(degree: usize) -> Self {
        Self::with_room(degree, 0)
    }

    fn with_room(degree: usize, keys: usize) -> Self {
        let table = Table::new(Crs::of_degree(degree), Kernel::best(), SEGMENTS, keys).unwrap();
        Self { crs: Crs::of_degree(degree), table, rng: rng(1), model: BTreeMap::new() }
    }

    fn apply(
        &mut self,
        changes: impl IntoIterator<Item = (Key, Option<Vec<u8>>)>,
    ) -> Result<(), Error> {
        let changes: Vec<_> = changes.into_iter().collect();
        self.table = self.table.laid_out(self.staged(&changes)?, &mut self.rng)?;
        self.model.extend(changes);
        Ok(())
    }

    fn staged(&self, changes: &[(Key, Option<Vec<u8>>)]) -> Result<crate::Changes, Error> {
        let mut staged = self.table.changes();
        changes.iter().try_for_each(|(key, value)| staged.set(*key, value.as_deref()))?;
        Ok(staged)
    }

    /// Two keys that have the same three rows.
    fn colliding(&self) -> [Key; 2] {
        let mut seen = BTreeMap::new();
        let rows = |number| self.table.layout().rows_of(&key(number));
        (100_000..).find_map(|n| Some([n, seen.insert(rows(n), n)?])).unwrap().map(key)
    }

    fn fill(&mut self, numbers: std::ops::Range<u32>) -> Result<(), Error> {
        self.apply(numbers.map(|number| (key(number), Some(number.to_string().into_bytes()))))
    }

    fn start(&mut self, key: Key) -> (Lookup, Vec<u8>) {
        Lookup::start(&self.crs, self.table.layout(), key, &mut self.rng)
    }

    fn get(&mut self, key: Key) -> Option<Vec<u8>> {
        let (lookup, query) = self.start(key);
        let response = self.answer(&query).unwrap();
        lookup.finish(&self.crs, SEGMENTS, &response).unwrap()
    }

    fn answer(&mut self, query: &[u8]) -> Result<Vec<u8>, Error> {
        self.table.answer(&[query]).remove(0)
    }

    fn assert_matches_model(&mut self) {
        for (key, value) in self.model.clone() {
            assert_eq!(self.get(key), value);
        }
    }
}

#[test]
fn a_short_a_long_and_an_absent_value_take_the_same_bytes() {
    let mut fixture = Fixture::new(2048);
    assert_eq!(fixture.get(key(1)), None);
    fixture
        .apply([
            (key(1), Some(vec![])),
            (key(2), Some(vec![0xa5; SEGMENTS * 2816 - 34])),
            (key(3), None),
        ])
        .unwrap();
    fixture.assert_matches_model();
    for number in 1..=3 {
        let (_, query) = fixture.start(key(number));
        assert_eq!(query.len(), 27_648 + 4 * 3072);
        assert_eq!(fixture.answer(&query).unwrap().len(), Layout::BYTES + SEGMENTS * 8448);
    }
}

#[test]
fn lookups_stay_right_through_churn() {
    let (mut fixture, mut rng) = (Fixture::new(64), rng(1));
    fixture.fill(0..1000).unwrap();
    for _ in 0..60 {
        let mut change = |_| {
            let value = vec![rng.next_u32() as u8; rng.next_u32() as usize % (LONGEST_VALUE + 1)];
            (key(rng.next_u32() % 1100), Some(value).filter(|_| rng.next_u32() % 3 > 0))
        };
        let changes: BTreeMap<_, _> = (0..5).map(&mut change).collect();
        fixture.apply(changes.clone()).unwrap();
        for (key, value) in changes {
            assert_eq!(fixture.get(key), value);
        }
    }
    assert_eq!(fixture.table.layout(), Layout::standard(3072));
    fixture.assert_matches_model();
}

#[test]
fn keys_that_collide_are_left_out_until_the_layout_may_change() {
    let mut fixture = Fixture::new(64);
    fixture.fill(0..50).unwrap();
    let (before, [first, second]) = (fixture.table.layout(), fixture.colliding());
    fixture.apply([(first, Some(vec![1]))]).unwrap();

    // The key that was there stays, and others of the same batch get in.
    let batch = [(first, Some(vec![2])), (second, Some(vec![3])), (key(60), Some(vec![4]))];
    fixture.table = fixture.table.updated(fixture.staged(&batch).unwrap()).unwrap();
    assert_eq!(fixture.table.layout(), before);
    assert_eq!(batch.each_ref().map(|(key, _)| fixture.table.holds(key)), [true, false, true]);
    assert_eq!(batch.map(|(key, _)| fixture.get(key)), [Some(vec![2]), None, Some(vec![4])]);

    let (in_flight, query) = fixture.start(key(7));
    fixture.model.insert(first, Some(vec![2]));
    fixture.apply([(second, Some(vec![3]))]).unwrap();
    let reseeded = fixture.table.layout();
    assert_ne!(reseeded, before);
    let response = fixture.answer(&query).unwrap();
    assert_eq!(in_flight.finish(&fixture.crs, SEGMENTS, &response), Err(Error::Stale));
    fixture.assert_matches_model();

    fixture.fill(70..75).unwrap();
    assert_eq!(fixture.table.layout(), reseeded);
    fixture.apply([(first, None)]).unwrap();
    assert_eq!(fixture.table.layout(), before);
    fixture.assert_matches_model();
}

#[test]
fn an_old_table_answers_as_before_even_when_folded() {
    let mut fixture = Fixture::new(64);
    fixture.fill(0..50).unwrap();
    let (_, query) = fixture.start(key(7));
    let before = fixture.answer(&query);
    let changes = fixture.staged(&[(key(7), Some(vec![1; LONGEST_VALUE]))]).unwrap();
    assert_ne!(fixture.table.updated(changes).unwrap().answer(&[&query])[0], before);
    assert_eq!(fixture.answer(&query), before);
    assert_eq!(fixture.table.folded().answer(&[&query]), [before]);
}

#[test]
fn the_last_change_to_a_key_counts() {
    let mut fixture = Fixture::new(64);
    let long = Some(vec![9; LONGEST_VALUE]);
    let changes = [(1, long.clone()), (1, Some(vec![1])), (2, long), (2, None)];
    fixture.apply(changes.map(|(number, value)| (key(number), value))).unwrap();
    fixture.assert_matches_model();
}

#[test]
fn a_table_can_be_claimed_only_while_it_is_held() {
    let first = Handle::from(Fixture::new(64).table);
    let number = first.offer();
    let second = Handle::claim(number).unwrap();
    assert!(std::ptr::eq(first.table(), second.table()));
    drop(first);
    assert!(Handle::claim(number).is_ok());
    drop(second);
    assert_eq!(Handle::claim(number).err(), Some(Error::Gone));
}

#[test]
fn a_query_from_before_a_change_gets_the_new_value() {
    let mut fixture = Fixture::new(64);
    fixture.fill(0..50).unwrap();
    let (lookup, query) = fixture.start(key(7));
    fixture.apply([(key(7), Some(b"new".to_vec()))]).unwrap();
    let response = fixture.answer(&query).unwrap();
    assert_eq!(lookup.finish(&fixture.crs, SEGMENTS, &response), Ok(Some(b"new".to_vec())));
}

#[test]
fn a_refused_batch_changes_nothing() {
    let mut fixture = Fixture::new(64);
    fixture.fill(0..5).unwrap();
    let too_long = [(key(1), None), (key(2), Some(vec![0; LONGEST_VALUE + 1]))];
    assert_eq!(fixture.apply(too_long), Err(Error::ValueLength));
    assert_eq!(fixture.fill(0..2151), Err(Error::Full));
    fixture.assert_matches_model();
    assert_eq!(fixture.get(key(5)), None);
}

#[test]
fn the_largest_table_can_be_filled() {
    let too_large = Table::new(Crs::of_degree(64), Kernel::best(), 1, Table::CAPACITY + 1);
    assert_eq!(too_large.err(), Some(Error::Full));
    let mut fixture = Fixture::with_room(64, Table::CAPACITY);
    fixture.fill(0..Table::CAPACITY as u32).unwrap();
    assert_eq!(fixture.get(key(17_000)), Some(b"17000".to_vec()));
}

#[test]
fn malformed_messages_are_refused() {
    let mut fixture = Fixture::new(64);
    let (_, query) = fixture.start(key(1));
    assert_eq!(fixture.answer(&query[1..]), Err(Error::QueryLength));
    assert_eq!(fixture.answer(&vec![0xff; query.len()]), Err(Error::QueryRange));

    let response = fixture.answer(&query).unwrap();
    let odd_size = [&response[..19], &[1], &response[20..]].concat();
    let junk = [&response[..20], &vec![0xff; response.len() - 20]].concat();
    for (response, outcome) in [
        (&response[..10], Err(Error::ResponseLength)),
        (&response[..response.len() - 1], Err(Error::ResponseLength)),
        (&odd_size, Err(Error::Layout)),
        (&junk, Ok(None)),
    ] {
        assert_eq!(fixture.start(key(1)).0.finish(&fixture.crs, SEGMENTS, response), outcome);
    }
}

#[test]
fn queries_that_share_a_pass_get_what_each_would_get_alone() {
    let mut fixture = Fixture::new(2048);
    fixture.fill(0..20).unwrap();
    let mut queries: Vec<_> = (15..23).map(|number| fixture.start(key(number)).1).collect();
    queries[1].pop();
    queries[4].fill(0xff);
    let alone: Vec<_> = queries.iter().map(|query| fixture.answer(query)).collect();
    assert_eq!(alone.iter().flatten().count(), 6);
    assert_eq!(fixture.table.answer(&queries), alone);
}
