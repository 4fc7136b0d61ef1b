//! A directory that its host cannot read.
//!
//! The host drives an [`Enclave`] by [`Enclave::call`] alone, and is trusted with nothing: it can
//! withhold, replay and roll back, as any directory can. Clients send an [`Envelope`], encrypted to
//! a key that the enclave's quote attests.

mod calls;
mod channel;
mod cipher;
mod slot;
mod store;

pub use calls::{Attester, Enclave};
pub use channel::{Envelope, Purpose, report_data};

/// Why a call is refused. None depends on a secret, so the host may be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The call is unknown, out of order, or has the wrong length.
    #[error("the call is malformed")]
    Call,
    /// The message is damaged, or for another key or purpose.
    #[error("the message does not decrypt")]
    Undecryptable,
    /// The record is damaged, or was sealed for another slot, program or machine.
    #[error("a sealed record does not open")]
    Unsealable,
    /// A later release wrote the record.
    #[error("a sealed record has a newer format")]
    Format,
    /// The platform gave no quote.
    #[error("the platform gave no quote")]
    NoQuote,
    /// A ring's query does not fit its rows.
    #[error(transparent)]
    Shares(#[from] postern_shares::Error),
}

/// Takes the next field of a call.
fn take<const LENGTH: usize>(bytes: &mut &[u8]) -> Result<[u8; LENGTH], Error> {
    postern_onion::take(bytes).ok_or(Error::Call)
}
