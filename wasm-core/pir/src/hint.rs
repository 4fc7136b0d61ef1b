//! The hint: what the selector's public masks contribute to a scan of one segment.
//!
//! The scan's result is a ciphertext under all n automorphic images of the client's secret, with a
//! mask for each image. Slot s of mask g is in column s of the matrix, at row `permute(s, g)`: the
//! masks are its diagonals.

use crate::Crs;
use crate::matrix::{Line, Lines, Matrix, WIDTH};
use crate::modulus::Limb;
use crate::ntt::Ntt;
use crate::rows::{Row, Rows};
use crate::simd::modular::Shoup;
use crate::simd::{Simd, Vector};

/// With more rows than this, transforms are cheaper than adding the rows one by one.
const FEW_ROWS: usize = 24;

/// The hint in limb `number`.
pub fn hint<S: Simd>(simd: S, crs: &Crs, number: usize, rows: &Rows) -> Matrix {
    if rows.written().count() <= FEW_ROWS {
        row_by_row(simd, crs, number, rows)
    } else {
        by_transforms(simd, crs, number, rows)
    }
}

/// Each row adds the outer product of its slots and its weights.
pub fn row_by_row<S: Simd>(simd: S, crs: &Crs, number: usize, rows: &Rows) -> Matrix {
    let (degree, ntt) = (crs.ring.degree, &crs.ring.ntts[number]);
    let limb = ntt.limb;
    let term = |(row, symbols): (usize, &Row)| {
        let weight = |(&slot, &exponent): (&u32, &usize)| {
            let shift = ntt.powers[(row % degree) * (2 * degree - exponent) % (2 * degree)];
            Shoup::new(limb, limb.mul(limb.mul(slot, ntt.degree_inverse), shift))
        };
        let mask = &crs.selector_mask(row / degree)[number];
        let weights: Vec<_> = mask.iter().zip(&ntt.exponents).map(weight).collect();
        (weights, ntt.slots(symbols.symbols().iter().map(|&it| limb.lift(it.into())).collect()))
    };
    let terms: Vec<_> = rows.written().map(term).collect();
    let mut hint = Matrix::zero(degree);
    for (at, panel) in hint.panels_mut().enumerate() {
        for (weights, slots) in &terms {
            add_products(simd, limb, weights, |_| &slots.as_chunks().0[at], panel);
        }
    }
    hint
}

/// The same sum, by an NTT along each axis.
pub fn by_transforms<S: Simd>(simd: S, crs: &Crs, number: usize, rows: &Rows) -> Matrix {
    let (degree, ntt) = (crs.ring.degree, &crs.ring.ntts[number]);
    let limb = ntt.limb;
    let mut hint = Matrix::zero(degree);

    // For each column, its slots with their halves swapped times the mask, summed over blocks.
    let mut columns = Lines::new(degree * WIDTH, 1);
    let columns = columns.first_mut().as_chunks_mut().0;
    for (block, rows) in rows.0.chunks(degree).enumerate() {
        let weight = |&slot: &u32| Shoup::new(limb, limb.mul(slot, ntt.degree_inverse));
        let weights: Vec<_> = crs.selector_mask(block)[number].iter().map(weight).collect();
        let rows: Vec<_> = rows.iter().map(|row| row.as_ref().map(Row::symbols)).collect();
        for (at, panel) in hint.panels_mut().enumerate() {
            lift_columns(simd, limb, &rows, at, columns);
            ntt.columns_to_slots(simd, columns);
            add_products(simd, limb, &weights, |j| &columns[ntt.row_of(j ^ (degree / 2))], panel);
        }
    }
    rows_to_slots(simd, ntt, &mut hint);
    hint
}

/// Reads the columns of panel `at`, as residues.
fn lift_columns<S: Simd>(
    simd: S,
    limb: Limb,
    rows: &[Option<&[i16]>],
    at: usize,
    columns: &mut [Line],
) {
    simd.run(
        #[inline(always)]
        || {
            let (read, rest) = columns.split_at_mut(rows.len());
            for (line, row) in read.iter_mut().zip(rows) {
                let symbols = row.map_or([0; WIDTH], |row| row.as_chunks().0[at]);
                for (residue, symbol) in line.iter_mut().zip(symbols) {
                    *residue = limb.lift(symbol.into());
                }
            }
            rest.fill([0; WIDTH]);
        },
    );
}

/// Adds to each row j of a panel its weight times `line(j)`.
fn add_products<'a, S: Simd>(
    simd: S,
    limb: Limb,
    weights: &[Shoup],
    line: impl Fn(usize) -> &'a Line,
    panel: &mut [Line],
) {
    simd.run(
        #[inline(always)]
        || {
            let prime = simd.splat(limb.prime);
            for (row, (sums, weight)) in panel.iter_mut().zip(weights).enumerate() {
                let (weight, line) = (weight.splat(simd), line(row));
                for (sum, words) in sums.chunks_exact_mut(S::LANES).zip(line.chunks_exact(S::LANES))
                {
                    weight.add_times(simd.load(words), simd.load(sum), prime).store(sum);
                }
            }
        },
    );
}

fn rows_to_slots<S: Simd>(simd: S, ntt: &Ntt, matrix: &mut Matrix) {
    let degree = ntt.exponents.len();
    let (mut rows, mut scratch) = (Lines::new(degree, WIDTH), Lines::new(degree, 1));
    for first in (0..degree).step_by(WIDTH) {
        matrix.read_rows(simd, |_| first, &mut rows);
        rows.rows_mut().for_each(|row| ntt.to_slots(simd, row, scratch.first_mut()));
        matrix.write_rows(simd, |_| first, &mut rows);
    }
}
