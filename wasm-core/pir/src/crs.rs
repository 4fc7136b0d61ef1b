//! The common reference string: public randomness that all clients and servers derive alike.
//! A server that could choose it could read queries, so it never travels.

use crate::layout::MAX_ROWS;
use crate::modulus::LIMBS;
use crate::ring::{Poly, Ring};
use sha3::Shake128;
use sha3::digest::{ExtendableOutput, Update, XofReader};
use std::sync::OnceLock;

const DEGREE: usize = 2048;
const LABEL: &[u8] = b"Postern PIR v1 CRS";

/// The ring and the public halves of a query's ciphertexts. Make one and keep it.
pub struct Crs {
    pub(crate) ring: Ring,
    /// The masks of the two key-switching keys, for X → X^5 and for X → X^-1.
    pub(crate) key_masks: [Poly; 2],
    /// A mask for each block of n rows of the selector.
    selector_masks: Vec<OnceLock<Poly>>,
}

impl Default for Crs {
    fn default() -> Self {
        Self::of_degree(DEGREE)
    }
}

impl Crs {
    /// Other degrees are for tests: they are not secure.
    pub(crate) fn of_degree(degree: usize) -> Self {
        Self {
            ring: Ring::new(degree),
            key_masks: [0, 1].map(|role| uniform(role, 0, degree)),
            selector_masks: vec![OnceLock::new(); MAX_ROWS / degree],
        }
    }

    pub(crate) fn selector_mask(&self, block: usize) -> &Poly {
        self.selector_masks[block].get_or_init(|| uniform(2, block as u32, self.ring.degree))
    }
}

fn uniform(role: u8, block: u32, degree: usize) -> Poly {
    [0, 1].map(|number: u8| {
        let limb = LIMBS[usize::from(number)];
        let input =
            Shake128::default().chain(LABEL).chain([role, number]).chain(block.to_le_bytes());
        let mut stream = input.finalize_xof();
        let candidates = std::iter::repeat_with(|| {
            let mut word = [0; 4];
            stream.read(&mut word);
            u32::from_le_bytes(word) & ((1 << limb.bits) - 1)
        });
        candidates.filter(|&value| value < limb.prime).take(degree).collect()
    })
}
