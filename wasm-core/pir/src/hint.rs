//! The hint: what the selector's public masks contribute to a scan of one segment.
//!
//! The scan's result is a ciphertext under all n automorphic images of the client's secret. Row g of
//! the hint is the mask that goes with image g. It is linear in the data, so it can be kept up to
//! date exactly, row by row.

use crate::Crs;
use crate::ring::zip_turned;

/// n rows of n slots, in each limb.
#[derive(Debug, PartialEq)]
pub struct Hint(pub [Vec<u32>; 2]);

impl Hint {
    /// `data` is the segment's rows, end to end.
    pub fn of(crs: &Crs, data: &[i16]) -> Self {
        Self([0, 1].map(|limb| from_scratch(crs, limb, data)))
    }

    /// `change` is the new row less the old, as integers: reducing it would make the hint drift.
    pub fn update(&mut self, crs: &Crs, row: usize, change: &[i32]) {
        let (ring, degree) = (&crs.ring, crs.ring.degree);
        let change = ring.slots_of(change);
        for (number, transform) in ring.transforms.iter().enumerate() {
            let (limb, mask) = (transform.limb, &crs.selector_mask(row / degree)[number]);
            let weight = |(&slot, &exponent): (&u32, &usize)| {
                let shift =
                    transform.powers[(row % degree) * (2 * degree - exponent) % (2 * degree)];
                limb.mul(limb.mul(slot, transform.degree_inverse), shift)
            };
            let weights: Vec<_> = mask.iter().zip(&transform.exponents).map(weight).collect();
            for (image, slots) in self.0[number].chunks_exact_mut(degree).enumerate() {
                zip_turned(slots, &change[number], ring.turned(&weights, image), |sum, a, b| {
                    *sum = limb.add(*sum, limb.mul(a, b));
                });
            }
        }
    }
}

/// The same sums as adding every row by [`Hint::update`], by a transform along each axis.
fn from_scratch(crs: &Crs, number: usize, data: &[i16]) -> Vec<u32> {
    let (ring, degree) = (&crs.ring, crs.ring.degree);
    let transform = &ring.transforms[number];
    let limb = transform.limb;

    let mut by_column = vec![0; degree * degree];
    for (block, rows) in data.chunks(degree * degree).enumerate() {
        let mask = &crs.selector_mask(block)[number];
        for (column, sums) in by_column.chunks_exact_mut(degree).enumerate() {
            let symbols = rows[column..].iter().step_by(degree);
            let slots = transform.slots(symbols.map(|&symbol| limb.lift(symbol.into())).collect());
            zip_turned(sums, mask, ring.turned(&slots, degree / 2), |sum, a, b| {
                *sum = limb.add(*sum, limb.mul(a, b));
            });
        }
    }

    let mut hint = vec![0; degree * degree];
    for weight_slot in 0..degree {
        let sums = by_column[weight_slot..].iter().step_by(degree);
        let slots =
            transform.slots(sums.map(|&sum| limb.mul(sum, transform.degree_inverse)).collect());
        for (slot, value) in slots.into_iter().enumerate() {
            // The image that turns `slot` into `weight_slot`.
            let inverse = (slot & (degree / 2)) | (slot.wrapping_neg() % (degree / 2));
            hint[ring.turn(weight_slot, inverse) * degree + slot] = value;
        }
    }
    hint
}
