//! A table as a host holds it, whose threads can pass each other only plain values.

use crate::{Changes, Error, Key, Table};
use rand_core::CryptoRngCore;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

/// Weak, so that a thread which dies leaves no table behind.
static OFFERED: Mutex<(u32, BTreeMap<u32, Weak<Table>>)> = Mutex::new((0, BTreeMap::new()));

/// One thread's hold on a table, with the changes that it has staged for the next.
pub struct Handle {
    table: Arc<Table>,
    staged: Changes,
}

impl From<Table> for Handle {
    fn from(table: Table) -> Self {
        Self { staged: table.changes(), table: Arc::new(table) }
    }
}

impl Handle {
    /// The table that was offered under this number.
    pub fn claim(number: u32) -> Result<Self, Error> {
        let offered = OFFERED.lock().unwrap_or_else(PoisonError::into_inner);
        let table = offered.1.get(&number).and_then(Weak::upgrade).ok_or(Error::Gone)?;
        Ok(Self { staged: table.changes(), table })
    }

    /// A number by which any thread can claim the table, for as long as some thread holds it.
    pub fn offer(&self) -> u32 {
        let (last, tables) = &mut *OFFERED.lock().unwrap_or_else(PoisonError::into_inner);
        tables.retain(|_, table| table.strong_count() > 0);
        *last = last.wrapping_add(1);
        tables.insert(*last, Arc::downgrade(&self.table));
        *last
    }

    /// The table, without what is staged.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// See [`Changes::set`].
    pub fn stage(&mut self, key: Key, value: Option<&[u8]>) -> Result<(), Error> {
        self.staged.set(key, value)
    }

    /// [`Table::updated`] with what is staged.
    pub fn updated(&mut self) -> Result<Self, Error> {
        let changes = self.take_staged();
        Ok(self.table.updated(changes)?.into())
    }

    /// [`Table::laid_out`] with what is staged.
    pub fn laid_out(&mut self, rng: &mut impl CryptoRngCore) -> Result<Self, Error> {
        let changes = self.take_staged();
        Ok(self.table.laid_out(changes, rng)?.into())
    }

    fn take_staged(&mut self) -> Changes {
        std::mem::replace(&mut self.staged, self.table.changes())
    }
}
