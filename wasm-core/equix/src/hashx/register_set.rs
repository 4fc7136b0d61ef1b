//! Sets of registers, and the random choice of a member.

/// One bit for each register.
pub type RegisterSet = u8;

/// For each set, its members in ascending order, a byte each.
static MEMBERS: [[u8; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut set = 1;
    while set < 256 {
        let all_but_first = u64::from_le_bytes(table[set & (set - 1)]);
        table[set] = (all_but_first << 8 | set.trailing_zeros() as u64).to_le_bytes();
        set += 1;
    }
    table
};

/// Every size of a set divides this.
const COMMON_MULTIPLE: usize = 840;

/// Four bits for each remainder of the index: by 8, and then by 1 to 7.
static REMAINDERS: [u32; COMMON_MULTIPLE] = {
    let mut table = [0; COMMON_MULTIPLE];
    let mut entry = 0;
    while entry < 8 * COMMON_MULTIPLE {
        let (index, size) = (entry / 8, entry % 8 + 1);
        table[index] |= ((index % size) as u32) << (4 * (size % 8));
        entry += 1;
    }
    table
};

/// The member at position `draw` modulo the size of the set. Each set depends on the pick before
/// it, so the slow division is done first, for every size that it might have.
#[inline(always)]
pub fn member(set: RegisterSet, draw: u32) -> u8 {
    let rank = REMAINDERS[draw as usize % COMMON_MULTIPLE].wrapping_shr(4 * set.count_ones());
    MEMBERS[usize::from(set)][rank as usize % 8]
}
