//! Private information retrieval from several servers that hold the same rows.
//!
//! A client finds its key's slot in a public [`Index`], and a [`Scheme`] splits "that slot and no
//! other" into a query for each server. A server multiplies its [`Table`] by the query. Since that
//! is linear, the answers are shares of the row.
//!
//! With three servers or more this is Goldberg's scheme ("Improving the Robustness of Private
//! Information Retrieval", 2007), and with two that of Chor, Goldreich, Kushilevitz and Sudan.

mod field;
mod index;
mod row;
mod scheme;
mod table;

pub use index::{Index, Key};
pub use row::Row;
pub use scheme::{Candidate, Scheme};
pub use table::Table;

/// Why a message or a setting is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The index is truncated, or describes a table that is too large.
    #[error("the index is malformed")]
    Index,
    /// No perfect hash can be built for these keys.
    #[error("the keys are too many, or not all different")]
    Keys,
    /// The number of servers or the threshold is out of range.
    #[error("there must be 2 to 8 servers, and a threshold from 1 to one less than that")]
    Scheme,
    /// The query has neither a byte nor a bit for each slot.
    #[error("the query does not fit this table")]
    QueryLength,
    /// A slot names a row that the table does not hold.
    #[error("the table has no such row")]
    Row,
}
