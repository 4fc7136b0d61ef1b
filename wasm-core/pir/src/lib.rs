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

// Kernels are marked `inline(never)`: an engine optimises a WebAssembly function only between calls,
// so one long call would run unoptimised to its end.

mod bits;
mod client;
mod crs;
mod digits;
mod error;
mod hint;
mod layout;
mod lookup;
mod modulus;
mod ntt;
mod packing;
mod peeling;
mod request;
mod ring;
mod rows;
mod sampling;
mod segment;
mod simd;
mod table;

pub use crs::Crs;
pub use error::Error;
pub use layout::{Key, Layout};
pub use lookup::Lookup;
pub use table::Table;

/// A segment of a row is one symbol of this many bits for each coefficient of the ring.
const SYMBOL_BITS: u32 = 11;

// The widths to which the parts of a query and a response are rounded.
const SELECTOR_BITS: u32 = 32;
const MASK_BITS: u32 = 20;
const BODY_BITS: u32 = 13;

#[cfg(test)]
mod tests;
