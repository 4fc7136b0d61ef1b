//! Private information retrieval by keyword, from one server that keeps nothing about its clients.
//!
//! The scheme is InsPIRe (Mahdavi, Patel, Seo and Yeo) without its second level. A [`Lookup`]
//! encrypts a selector, with a one for each wanted row, under a secret that it uses once. The
//! [`Table`] multiplies all its rows by that selector, and packs the result into one ring
//! ciphertext for each segment of a row. A key's value is the sum of three rows that the key hashes
//! to, so one query finds it, and a query for an absent key looks the same.
//!
//! **The parameters are our own and have had no outside review.** They aim at 128 bits: degree
//! 2048, a 53-bit modulus, ternary secrets and errors of deviation 3.24. The table is not secret:
//! anyone can read all of it, a row at a time.

mod bits;
mod changes;
mod client;
mod crs;
mod digits;
pub mod handover;
mod hint;
mod kernel;
mod layout;
mod lookup;
mod matrix;
mod modulus;
mod ntt;
mod packed;
mod packing;
mod peeling;
mod request;
mod ring;
mod rows;
mod sampling;
mod segment;
mod simd;
mod table;

pub use changes::Changes;
pub use crs::Crs;
pub use kernel::Kernel;
pub use layout::{Key, Layout};
pub use lookup::Lookup;
pub use table::Table;

/// A segment of a row is one symbol of this many bits for each coefficient of the ring.
const SYMBOL_BITS: u32 = 11;

// The widths to which the parts of a query and a response are rounded.
const SELECTOR_BITS: u32 = 32;
const MASK_BITS: u32 = 20;
const BODY_BITS: u32 = 13;

/// Why a message or a change is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The query was made for a table of another size, or is no query.
    #[error("the query does not have the length that this table needs")]
    QueryLength,
    /// A number in the query's keys is not below its modulus.
    #[error("the query holds a number that is out of range")]
    QueryRange,
    /// The response has another length than every response of this table.
    #[error("the response has the wrong length")]
    ResponseLength,
    /// A layout is cut short, or has a size that no table has.
    #[error("the table's layout is not valid")]
    Layout,
    /// The table has been laid out anew since the query was made. This does not depend on the key.
    #[error("the table has changed its layout")]
    Stale,
    /// A value does not fit in a row.
    #[error("the value is too long for this table")]
    ValueLength,
    /// The table cannot take that many keys.
    #[error("the table is full")]
    Full,
    /// No thread holds the table that was offered under a number.
    #[error("the table is gone")]
    Gone,
}

#[cfg(test)]
mod tests;
