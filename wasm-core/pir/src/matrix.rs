//! A square of n² residues in one limb. It begins as a hint, and is turned into digits in place.
//!
//! Columns are slots. Each 16 of them are a *panel*, which is stored in one run, a cache line for
//! each row. So work along a column reads memory in order, with a column in each lane.

use crate::simd::{Simd, Vector};
use wide::bytemuck::{cast_slice, cast_slice_mut};

/// Words in a cache line.
pub const WIDTH: usize = 16;
pub type Line = [u32; WIDTH];

pub struct Matrix {
    degree: usize,
    memory: Memory,
}

impl Matrix {
    pub fn zero(degree: usize) -> Self {
        Self { degree, memory: allocate(degree * degree / WIDTH) }
    }

    pub fn into_memory(self) -> Memory {
        self.memory
    }

    pub fn panels(&self) -> std::slice::ChunksExact<'_, Line> {
        cast_slice(&self.memory).chunks_exact(self.degree)
    }

    pub fn panels_mut(&mut self) -> std::slice::ChunksExactMut<'_, Line> {
        cast_slice_mut(&mut self.memory).chunks_exact_mut(self.degree)
    }

    /// Copies [`WIDTH`] rows out, one after another. `first` gives the first of them for each
    /// panel's first column.
    pub fn read_rows<S: Simd>(&self, simd: S, first: impl Fn(usize) -> usize, rows: &mut Lines) {
        simd.run(
            #[inline(always)]
            || {
                for (number, panel) in self.panels().enumerate() {
                    let lines = &panel[first(number * WIDTH)..][..WIDTH];
                    for (line, row) in lines.iter().zip(rows.rows_mut()) {
                        row.as_chunks_mut().0[number] = *line;
                    }
                }
            },
        );
    }

    /// The reverse of [`Matrix::read_rows`].
    pub fn write_rows<S: Simd>(
        &mut self,
        simd: S,
        first: impl Fn(usize) -> usize,
        rows: &mut Lines,
    ) {
        simd.run(
            #[inline(always)]
            || {
                for (number, panel) in self.panels_mut().enumerate() {
                    let lines = &mut panel[first(number * WIDTH)..][..WIDTH];
                    for (line, row) in lines.iter_mut().zip(rows.rows_mut()) {
                        *line = row.as_chunks().0[number];
                    }
                }
            },
        );
    }
}

/// Room for some rows of a matrix, each aligned to a cache line.
pub struct Lines {
    degree: usize,
    lines: Vec<wide::u32x16>,
}

impl Lines {
    pub fn new(degree: usize, rows: usize) -> Self {
        Self { degree, lines: vec![wide::u32x16::ZERO; rows * (degree / WIDTH + 1)] }
    }

    /// They are a line apart, or all would map to the same cache sets.
    #[inline(always)]
    pub fn rows_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut [u32]> + ExactSizeIterator {
        let degree = self.degree;
        let words: &mut [u32] = cast_slice_mut(&mut self.lines);
        words.chunks_exact_mut(degree + WIDTH).map(move |row| &mut row[..degree])
    }

    pub fn first_mut(&mut self) -> &mut [u32] {
        &mut cast_slice_mut(&mut self.lines)[..self.degree]
    }
}

/// Within each half of a panel, rotates column c by c rows: towards row 0, or with `BACK` away from
/// it. The first turns diagonals into rows.
pub fn shear<S: Simd, const BACK: bool>(simd: S, panel: &mut [Line]) {
    simd.run(
        #[inline(always)]
        || {
            for half in panel.chunks_exact_mut(panel.len() / 2) {
                for step in [1, 2, 4, 8] {
                    rotate_columns::<S, BACK>(simd, half, step);
                }
            }
        },
    );
}

/// Rotates by `step` rows the columns whose number has that bit.
#[inline(always)]
fn rotate_columns<S: Simd, const BACK: bool>(simd: S, lines: &mut [Line], step: usize) {
    let chosen: Line = std::array::from_fn(|column| if column & step > 0 { u32::MAX } else { 0 });
    let length = lines.len();
    let at = |row: usize| if BACK { length - 1 - row } else { row };
    let first: [Line; WIDTH / 2] = std::array::from_fn(|row| lines[at(row)]);
    for row in 0..length - step {
        let next = lines[at(row + step)];
        blend(simd, &mut lines[at(row)], &next, &chosen);
    }
    for (row, next) in (length - step..length).zip(&first) {
        blend(simd, &mut lines[at(row)], next, &chosen);
    }
}

#[inline(always)]
fn blend<S: Simd>(simd: S, line: &mut Line, other: &Line, chosen: &Line) {
    for at in (0..WIDTH).step_by(S::LANES) {
        let own = simd.load(&line[at..]);
        let change = (simd.load(&other[at..]) - own) & simd.load(&chosen[at..]);
        (own + change).store(&mut line[at..]);
    }
}

#[cfg(not(feature = "native"))]
pub type Memory = Vec<wide::u32x16>;

#[cfg(not(feature = "native"))]
pub fn allocate(lines: usize) -> Memory {
    vec![wide::u32x16::ZERO; lines]
}

#[cfg(feature = "native")]
pub type Memory = memmap2::MmapMut;

/// A mapping of its own goes back to the system when it is dropped, and can have huge pages.
#[cfg(feature = "native")]
pub fn allocate(lines: usize) -> Memory {
    let memory = Memory::map_anon(lines * size_of::<Line>()).expect("there is no more memory");
    // Without them it is only slower.
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::HugePage);
    memory
}
