//! A query on the wire: two key-switching keys, each in both limbs, and then the selector.

use crate::modulus::LIMBS;
use crate::ring::Poly;
use crate::{Error, SELECTOR_BITS, bits};

pub struct Request {
    /// In the order of [`crate::Crs::key_masks`].
    pub keys: [Poly; 2],
    pub selector: Vec<u32>,
}

impl Request {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (slots, limb) in self.keys.iter().flat_map(|key| key.iter().zip(LIMBS)) {
            bits::pack(slots.iter().copied(), limb.bits, &mut bytes);
        }
        bits::pack(self.selector.iter().copied(), SELECTOR_BITS, &mut bytes);
        bytes
    }

    pub fn parse(mut bytes: &[u8], degree: usize, rows: usize) -> Result<Self, Error> {
        let key_length = bits::length(degree, LIMBS[0].bits + LIMBS[1].bits);
        if bytes.len() != 2 * key_length + bits::length(rows, SELECTOR_BITS) {
            return Err(Error::QueryLength);
        }
        let keys = [(); 2].map(|()| LIMBS.map(|limb| bits::unpack(&mut bytes, degree, limb.bits)));
        let mut by_limb = keys.iter().flat_map(|key| key.iter().zip(LIMBS));
        if by_limb.any(|(slots, limb)| slots.iter().any(|&slot| slot >= limb.prime)) {
            return Err(Error::QueryRange);
        }
        Ok(Self { keys, selector: bits::unpack(&mut bytes, rows, SELECTOR_BITS) })
    }
}
