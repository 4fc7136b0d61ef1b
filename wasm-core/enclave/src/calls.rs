//! Everything that the host can ask. A call is a byte that names it, and then its arguments.
//! Numbers are big-endian, with their length in bytes in brackets.
//!
//! | Call      | Arguments                                     | Result                              |
//! |-----------|-----------------------------------------------|-------------------------------------|
//! | 1 open    | width of a record (2)                         | 1 if simulated, else 0              |
//! | 2 attest  | epoch (4)                                     | public key (32), quote              |
//! | 3 restore | slot (2), sealed record                       |                                     |
//! | 4 sweep   | time (4)                                      | each freed slot (2)                 |
//! | 5 upload  | time (4), 1 if paid for, request              | see [`Enclave::upload`]             |
//! | 6 look up | request                                       | reply                               |
//! | 7 hold    | row number (4), row                           |                                     |
//! | 8 release | row number (4)                                |                                     |
//! | 9 share   | width (2), slots (4), their rows (4), request | reply                               |
//!
//! The last three serve a ring, whose rows are public and whose queries are not.

use crate::channel::{EpochKeys, Purpose, report_data};
use crate::slot::length_prefixed;
use crate::store::{Outcome, Store};
use crate::{Error, take};
use postern_shares::{Row, Table};
use rand_core::CryptoRngCore;

/// A code, a length, and room for the longest commitments.
const VERDICT_BYTES: usize = 3 + 1481;

/// The hardware's services to an enclave: sealing and remote attestation.
pub trait Attester {
    /// Whether this is a simulation, which protects nothing.
    fn is_simulated(&self) -> bool;
    /// A secret that only this program can get, and only on this machine.
    fn sealing_key(&self) -> &[u8];
    /// Evidence that this program chose `report_data`.
    fn quote(&mut self, report_data: &[u8; 64]) -> Option<Vec<u8>>;
}

/// All the state inside the enclave.
pub struct Enclave<Platform, Rng> {
    attester: Platform,
    rng: Rng,
    keys: EpochKeys,
    store: Option<Store>,
    table: Table,
}

impl<Platform: Attester, Rng: CryptoRngCore> Enclave<Platform, Rng> {
    /// An enclave with no records and no keys.
    pub fn new(attester: Platform, rng: Rng) -> Self {
        Self { attester, rng, keys: EpochKeys::default(), store: None, table: Table::default() }
    }

    /// Executes one call. A refused call changes nothing.
    pub fn call(&mut self, mut call: &[u8]) -> Result<Vec<u8>, Error> {
        let [name] = take(&mut call)?;
        match name {
            1 => self.open(u16::from_be_bytes(exact(call)?)),
            2 => self.attest(u32::from_be_bytes(exact(call)?)),
            3 => {
                let number = u16::from_be_bytes(take(&mut call)?);
                self.store()?.restore(number, call).map(|()| Vec::new())
            }
            4 => {
                let freed = self.store()?.sweep(u32::from_be_bytes(exact(call)?).into());
                Ok(freed.into_iter().flat_map(u16::to_be_bytes).collect())
            }
            5 => self.upload(call),
            6 => self.look_up(call),
            7 => {
                self.table.insert(u32::from_be_bytes(take(&mut call)?), call);
                Ok(Vec::new())
            }
            8 => {
                self.table.remove(u32::from_be_bytes(exact(call)?));
                Ok(Vec::new())
            }
            9 => self.share(call),
            _ => Err(Error::Call),
        }
    }

    fn open(&mut self, width: u16) -> Result<Vec<u8>, Error> {
        if self.store.is_some() {
            return Err(Error::Call);
        }
        self.store = Some(Store::new(width, self.attester.sealing_key()));
        Ok(vec![self.attester.is_simulated().into()])
    }

    fn attest(&mut self, epoch: u32) -> Result<Vec<u8>, Error> {
        let key = self.keys.public(epoch, &mut self.rng);
        let quote = self.attester.quote(&report_data(&key, epoch)).ok_or(Error::NoQuote)?;
        Ok([&key[..], &quote].concat())
    }

    /// The result is 0 and the reply, if refused; 1 if a new slot must be paid for, or 2 if an old
    /// one; or 3, the slot (2), the reply and the sealed record.
    fn upload(&mut self, mut call: &[u8]) -> Result<Vec<u8>, Error> {
        let (now, [paid]) = (u32::from_be_bytes(take(&mut call)?), take(&mut call)?);
        let (message, cipher) = self.keys.open(Purpose::Upload, call)?;
        let store = self.store.as_mut().ok_or(Error::Call)?;
        let mut reply = |code: u8, held: &[u8]| {
            let mut verdict = [&[code][..], &length_prefixed(held)].concat();
            verdict.resize(VERDICT_BYTES, 0);
            cipher.seal(&verdict, &[], &mut self.rng)
        };
        Ok(match store.upload(&message, now.into(), paid == 1) {
            Outcome::Refused(refusal, held) => [vec![0], reply(refusal as u8, &held)].concat(),
            Outcome::Unpaid { is_new } => vec![if is_new { 1 } else { 2 }],
            Outcome::Stored(number) => {
                let (reply, sealed) = (reply(0, &[]), store.seal(number, &mut self.rng));
                [&[3][..], &number.to_be_bytes(), &reply, &sealed].concat()
            }
        })
    }

    fn look_up(&mut self, request: &[u8]) -> Result<Vec<u8>, Error> {
        let (key, cipher) = self.keys.open(Purpose::Lookup, request)?;
        let row = self.store()?.scan(&exact(&key)?);
        Ok(cipher.seal(row.bytes(), &[], &mut self.rng))
    }

    fn share(&mut self, mut call: &[u8]) -> Result<Vec<u8>, Error> {
        let width = u16::from_be_bytes(take(&mut call)?);
        let count = u32::from_be_bytes(take(&mut call)?) as usize;
        let numbers = call.split_off(..count.saturating_mul(4)).ok_or(Error::Call)?;
        let slots: Vec<_> = numbers.as_chunks().0.iter().copied().map(u32::from_be_bytes).collect();
        let (query, cipher) = self.keys.open(Purpose::Share, call)?;
        let answer = Row::weighted_sum(width.into(), &self.table.terms(&slots, &query)?);
        Ok(cipher.seal(answer.bytes(), &[], &mut self.rng))
    }

    fn store(&mut self) -> Result<&mut Store, Error> {
        self.store.as_mut().ok_or(Error::Call)
    }
}

fn exact<const LENGTH: usize>(bytes: &[u8]) -> Result<[u8; LENGTH], Error> {
    bytes.try_into().map_err(|_| Error::Call)
}
