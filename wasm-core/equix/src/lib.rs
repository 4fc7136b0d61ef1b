//! Equi-X, the client puzzle that Tor uses, and Tor's rule for scaling it.
//!
//! A challenge selects a random hash function ([`hashx`]). A [`Solution`] is eight inputs whose
//! hashes cancel in a tree pattern. Finding one takes 65,536 hashes and a search ([`Solver`]);
//! checking one takes eight hashes ([`verify`]). The [`effort`] rule accepts only a share of the
//! solutions, which makes the puzzle as hard as one likes.
//!
//! Nothing here is secret, so nothing here runs in constant time.

#![cfg_attr(not(test), no_std)]

extern crate alloc;

pub mod effort;
pub mod hashx;
mod search;
mod solution;
mod solver;
mod verify;

pub use solution::Solution;
pub use solver::Solver;
pub use verify::{SolutionError, verify};
