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
    /// The largest table cannot take that many keys.
    #[error("the table is full")]
    Full,
}
