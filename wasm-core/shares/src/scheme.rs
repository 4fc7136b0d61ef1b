//! The client's side: a query for each server, and the rows that their answers could mean.

use crate::field::{invert, multiply};
use crate::{Error, Index, Key, Row};
use rand_core::CryptoRngCore;

/// How many servers are asked, and how many of them may pool their queries and learn nothing.
#[derive(Clone, Copy, Debug)]
pub struct Scheme {
    servers: u8,
    threshold: u8,
}

/// A row that some of the answers decode to.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// The decoded row.
    pub row: Row,
    /// A bit for each server whose answer fits, the first server's lowest.
    pub agreeing: u8,
}

impl Scheme {
    /// At most 8 servers, so that trying every subset of them stays cheap.
    pub fn new(servers: u8, threshold: u8) -> Result<Self, Error> {
        let is_valid = (2..=8).contains(&servers) && (1..servers).contains(&threshold);
        is_valid.then_some(Self { servers, threshold }).ok_or(Error::Scheme)
    }

    /// Makes a query for each server: a Shamir share for each slot or, for two servers, an XOR share.
    pub fn split(self, index: &Index, key: &Key, rng: &mut impl CryptoRngCore) -> Vec<Vec<u8>> {
        let (slot, slots) = (index.slot_of(key), index.slots());
        if self.servers == 2 {
            let mut queries = vec![vec![0; slots / 8]];
            rng.fill_bytes(&mut queries[0]);
            queries.push(queries[0].clone());
            queries[1][slot / 8] ^= 1 << (slot % 8);
            return queries;
        }

        let mut coefficients = vec![Row::zeros(slots); usize::from(self.threshold) + 1];
        coefficients[0].bytes_mut()[slot] = 1;
        coefficients[1..].iter_mut().for_each(|row| rng.fill_bytes(row.bytes_mut()));
        let value_at = |point| {
            let powers = std::iter::successors(Some(1), |&power| Some(multiply(power, point)));
            let terms: Vec<_> = coefficients.iter().zip(powers).collect();
            Row::weighted_sum(slots, &terms).bytes().to_vec()
        };
        (1..=self.servers).map(value_at).collect()
    }

    /// Every row that some `threshold + 1` answers decode to, the best supported first. The true
    /// row is among them if that many are honest. `None` stands for a server that did not answer.
    pub fn decode(self, width: usize, answers: &[Option<Row>]) -> Vec<Candidate> {
        let answers = (1..=self.servers).zip(answers);
        let given: Vec<_> = answers.filter_map(|(point, it)| Some((point, it.as_ref()?))).collect();
        if let (2, [(_, first), (_, second)]) = (self.servers, &given[..]) {
            let row = Row::weighted_sum(width, &[(first, 1), (second, 1)]);
            return vec![Candidate { row, agreeing: 0b11 }];
        }

        let bit = |point: u8| 1u8 << (point - 1);
        let present = given.iter().fold(0, |bits, &(point, _)| bits | bit(point));
        let mut candidates = Vec::<Candidate>::new();
        for subset in (0..=u8::MAX).filter(|it| it.count_ones() == u32::from(self.threshold) + 1) {
            let is_within = |bits: u8| subset & !bits == 0;
            if !is_within(present) || candidates.iter().any(|it| is_within(it.agreeing)) {
                continue;
            }
            let (chosen, others): (Vec<_>, Vec<_>) =
                given.iter().partition(|&&(point, _)| subset & bit(point) != 0);
            let fitting = others.iter().filter(|it| interpolate(width, &chosen, it.0) == *it.1);
            let agreeing = fitting.fold(subset, |bits, &(point, _)| bits | bit(point));
            candidates.push(Candidate { row: interpolate(width, &chosen, 0), agreeing });
        }
        candidates.sort_by_key(|it| it.agreeing.count_zeros());
        candidates
    }
}

/// Lagrange interpolation: the value at `target` of the polynomials through `known`.
fn interpolate(width: usize, known: &[(u8, &Row)], target: u8) -> Row {
    let weight = |point: u8| {
        let others = known.iter().map(|it| it.0).filter(|&other| other != point);
        let (numerator, denominator) = others.fold((1, 1), |(numerator, denominator), other| {
            (multiply(numerator, target ^ other), multiply(denominator, point ^ other))
        });
        multiply(numerator, invert(denominator))
    };
    let terms: Vec<_> = known.iter().map(|&(point, row)| (row, weight(point))).collect();
    Row::weighted_sum(width, &terms)
}
