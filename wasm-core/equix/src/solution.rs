//! A solution: eight hash inputs in canonical order.

/// Eight indices that obey the order rule. Whether their hashes cancel is for [`crate::verify`].
///
/// Swapping the halves of a pair, a quad or the whole leaves every sum as it was. The rule admits
/// only the arrangement in which each left half, read as a little-endian number, is at most its
/// right half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Solution([u16; 8]);

impl Solution {
    /// Reads the wire form. `None` if it breaks the order rule.
    pub fn from_bytes(bytes: &[u8; 16]) -> Option<Self> {
        let (pairs, _) = bytes.as_chunks();
        let indices = core::array::from_fn(|position| u16::from_le_bytes(pairs[position]));
        Some(Self::arrange(indices)).filter(|ordered| ordered.0 == indices)
    }

    /// The wire form: each index as two little-endian bytes.
    pub fn to_bytes(self) -> [u8; 16] {
        core::array::from_fn(|position| self.0[position / 2].to_le_bytes()[position % 2])
    }

    pub(crate) fn arrange(mut indices: [u16; 8]) -> Self {
        for half in [1, 2, 4] {
            for node in indices.chunks_exact_mut(2 * half) {
                let (left, right) = node.split_at_mut(half);
                if left.iter().rev().gt(right.iter().rev()) {
                    left.swap_with_slice(right);
                }
            }
        }
        Self(indices)
    }

    pub(crate) fn indices(self) -> [u16; 8] {
        self.0
    }
}
