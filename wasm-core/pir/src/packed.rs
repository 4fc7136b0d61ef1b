//! A matrix of words with 14-bit halves, in seven eighths of the room: every eighth line is kept in
//! the two spare bits of the seven before it.

use crate::matrix::{Line, Matrix, Memory, WIDTH, allocate};
use crate::simd::{Simd, Vector};
use wide::bytemuck::{cast_slice, cast_slice_mut};

/// WebAssembly is short of arithmetic, so it keeps its lines as they are.
const IS_PACKED: bool = cfg!(feature = "native");
const GROUP: usize = 8;
const STORED: usize = if IS_PACKED { GROUP - 1 } else { GROUP };
const SPARE_BITS: u32 = 2;
const SPARE: u32 = 0x0003_0003;

pub struct Packed {
    degree: usize,
    memory: Memory,
}

/// Some rows of a panel, as they are stored.
#[derive(Clone, Copy)]
pub struct Stored<'a>(pub &'a [Line]);

impl Packed {
    /// Each half of each word must be in [-2^13, 2^13).
    pub fn new<S: Simd>(simd: S, matrix: Matrix) -> Self {
        let degree = matrix.panels().len() * WIDTH;
        if !IS_PACKED {
            return Self { degree, memory: matrix.into_memory() };
        }
        let mut memory = allocate(stored(degree) * degree / WIDTH);
        let panels = cast_slice_mut(&mut memory).chunks_exact_mut(stored(degree));
        matrix.panels().zip(panels).for_each(|(from, to)| pack(simd, from, to));
        Self { degree, memory }
    }

    /// Each panel, in blocks of that many rows.
    pub fn panels(&self, rows: usize) -> impl Iterator<Item = impl Iterator<Item = Stored<'_>>> {
        let panels = cast_slice(&self.memory).chunks_exact(stored(self.degree));
        panels.map(move |panel| panel.chunks(stored(rows)).map(Stored))
    }
}

impl<'a> Stored<'a> {
    /// The lines, which are put in `room` if they have to be unpacked.
    #[inline(always)]
    pub fn read<S: Simd>(self, simd: S, room: &'a mut [Line]) -> &'a [Line] {
        if !IS_PACKED {
            return self.0;
        }
        let room = &mut room[..self.0.len() / STORED * GROUP];
        for (from, to) in self.0.as_chunks::<STORED>().0.iter().zip(room.as_chunks_mut::<GROUP>().0)
        {
            for at in (0..WIDTH).step_by(S::LANES) {
                let mut last = simd.splat(0);
                for row in 0..STORED {
                    let words = simd.load(&from[row][at..]);
                    words.shift_halves_right(SPARE_BITS).store(&mut to[row][at..]);
                    last = last + (words & simd.splat(SPARE)).shift_left(place(row + 1));
                }
                last.shift_halves_right(SPARE_BITS).store(&mut to[GROUP - 1][at..]);
            }
        }
        room
    }
}

fn pack<S: Simd>(simd: S, from: &[Line], to: &mut [Line]) {
    simd.run(
        #[inline(always)]
        || {
            for (from, to) in from.as_chunks::<GROUP>().0.iter().zip(to.as_chunks_mut::<STORED>().0)
            {
                for at in (0..WIDTH).step_by(S::LANES) {
                    let last = simd.load(&from[GROUP - 1][at..]);
                    for row in 0..STORED {
                        let own = simd.load(&from[row][at..]).shift_left(SPARE_BITS);
                        let share = last.shift_right(place(row)) & simd.splat(SPARE);
                        ((own & simd.splat(!SPARE)) + share).store(&mut to[row][at..]);
                    }
                }
            }
        },
    );
}

/// The lines that hold so many rows.
const fn stored(rows: usize) -> usize {
    rows / GROUP * STORED
}

/// The first of the eighth line's bits that a row keeps.
const fn place(row: usize) -> u32 {
    SPARE_BITS * row as u32
}
