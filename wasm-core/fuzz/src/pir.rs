//! The three messages of a lookup, against a table with one record.

use crate::target::Target;
use postern_pir::{Crs, Error, Kernel, Key, Layout, Lookup, Table};
use postern_test_support::rng;
use std::sync::LazyLock;

pub const TARGETS: &[Target] = &[
    Target { name: "pir-layout", samples: || vec![own_layout().to_bytes()], check: layout },
    Target { name: "pir-query", samples: || vec![start().1], check: query },
    Target { name: "pir-response", samples: || vec![HONEST.clone()], check: response },
];

const KEY: Key = [7; 32];
const VALUE: &[u8] = b"a value";

static CRS: LazyLock<Crs> = LazyLock::new(Crs::default);
static HONEST: LazyLock<Vec<u8>> = LazyLock::new(|| answer(&start().1).unwrap());
static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let empty = Table::new(Crs::default(), Kernel::best(), 1, 1).unwrap();
    let mut changes = empty.changes();
    changes.set(KEY, Some(VALUE)).unwrap();
    empty.updated(changes).unwrap()
});

fn own_layout() -> Layout {
    TABLE.layout()
}

fn start() -> (Lookup, Vec<u8>) {
    Lookup::start(&CRS, own_layout(), KEY, &mut rng(1))
}

fn answer(query: &[u8]) -> Result<Vec<u8>, Error> {
    TABLE.answer(&[query]).remove(0)
}

/// No server can make a client build a large query.
fn layout(input: &[u8]) -> bool {
    let Ok(layout) = Layout::from_bytes(input) else { return false };
    assert_eq!(layout.to_bytes(), input);
    assert!(Lookup::start(&CRS, layout, KEY, &mut rng(1)).1.len() <= 125_952);
    true
}

fn query(input: &[u8]) -> bool {
    let result = answer(input);
    match &result {
        Ok(response) => assert_eq!(response.len(), HONEST.len()),
        Err(error) => assert!(matches!(error, Error::QueryLength | Error::QueryRange)),
    }
    result.is_ok()
}

/// An error follows from the length and the layout alone, so it tells nothing about the key.
fn response(input: &[u8]) -> bool {
    let result = start().0.finish(&CRS, 1, input);
    let is_framed = input.len() == HONEST.len() && input.starts_with(&HONEST[..Layout::BYTES]);
    assert_eq!(result.is_ok(), is_framed);
    result.is_ok_and(|value| value.is_some_and(|value| value == VALUE))
}
