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

/// The member at position `draw` modulo the size of the set, which is not empty.
#[inline(always)]
pub fn member(set: RegisterSet, draw: u32) -> u8 {
    if cfg!(feature = "small") {
        member_by_counting(set, draw)
    } else {
        member_by_tables(set, draw)
    }
}

#[inline(never)]
fn member_by_counting(set: RegisterSet, draw: u32) -> u8 {
    let rest = (0..draw % set.count_ones()).fold(set, |rest, _| rest & (rest - 1));
    rest.trailing_zeros() as u8
}

/// Each set depends on the pick before it, so the slow division is done first, for every size that
/// it might have.
#[inline(always)]
fn member_by_tables(set: RegisterSet, draw: u32) -> u8 {
    let rank = REMAINDERS[draw as usize % COMMON_MULTIPLE].wrapping_shr(4 * set.count_ones());
    MEMBERS[usize::from(set)][rank as usize % 8]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counting_and_tables_pick_the_same_member() {
        for set in 1..=RegisterSet::MAX {
            for draw in (0..2 * COMMON_MULTIPLE as u32).flat_map(|draw| [draw, !draw]) {
                assert_eq!(member_by_counting(set, draw), member_by_tables(set, draw));
            }
        }
    }
}
