//! The server's side of a private lookup.

use crate::{freed, rng_from, thrown};
use napi::bindgen_prelude::{Uint8Array, Uint8ArraySlice};
use napi::{Env, Result};
use napi_derive::napi;
use postern_pir::handover::Handle;
use postern_pir::{Crs, Kernel};
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::cell::RefCell;

thread_local! {
    /// Its threads end with the worker that started them.
    static POOL: RefCell<Option<ThreadPool>> = const { RefCell::new(None) };
}

/// Runs this thread's work from now on in that many threads, which inherit its priority. Without
/// it, a table uses one thread.
#[napi(catch_unwind)]
pub fn use_threads(threads: u32) -> Result<()> {
    POOL.set(Some(pool_of(threads)?));
    Ok(())
}

fn pool_of(threads: u32) -> Result<ThreadPool> {
    ThreadPoolBuilder::new().num_threads(threads as usize).build().map_err(thrown)
}

fn in_pool<Value: Send>(work: impl FnOnce() -> Value + Send) -> Result<Value> {
    POOL.with_borrow_mut(|pool| match pool {
        Some(pool) => Ok(pool.install(work)),
        None => Ok(pool.insert(pool_of(1)?).install(work)),
    })
}

/// The instruction sets that this processor can run, from the narrowest to the widest.
#[napi]
pub fn kernels() -> Vec<&'static str> {
    Kernel::available().into_iter().map(Kernel::name).collect()
}

/// Values by key. A table never changes: changes are staged one by one, and go into the next table.
#[napi]
pub struct Table(Option<Handle>);

#[napi]
impl Table {
    /// An empty table, with room for that many keys. It uses the widest kernel unless one is named.
    #[napi(constructor, catch_unwind)]
    pub fn new(segments: u8, keys: u32, kernel: Option<String>) -> Result<Self> {
        let is_named = |it: &Kernel| kernel.as_ref().is_none_or(|name| name == it.name());
        let kernel = Kernel::available().into_iter().rfind(is_named);
        let kernel = kernel.ok_or_else(|| thrown("this processor cannot run that kernel"))?;
        let table = postern_pir::Table::new(Crs::default(), kernel, segments.into(), keys as usize);
        Self::holding(table.map(Handle::from))
    }

    /// The table that another thread has offered.
    #[napi(factory, catch_unwind)]
    pub fn claim(number: u32) -> Result<Self> {
        Self::holding(Handle::claim(number))
    }

    /// A number by which any thread can claim this table, until all of them have freed it.
    #[napi(catch_unwind)]
    pub fn offer(&self) -> Result<u32> {
        Ok(self.handle()?.offer())
    }

    /// What clients need before they ask.
    #[napi(catch_unwind)]
    pub fn layout(&self) -> Result<Uint8Array> {
        Ok(self.handle()?.table().layout().to_bytes().into())
    }

    /// Whether it has a value for the key.
    #[napi(catch_unwind)]
    pub fn holds(&self, key: &[u8]) -> Result<bool> {
        Ok(self.handle()?.table().holds(key.try_into().map_err(thrown)?))
    }

    /// Stages a key's new value or, without one, its removal.
    #[napi(catch_unwind)]
    pub fn stage(&mut self, key: &[u8], value: Option<&[u8]>) -> Result<()> {
        self.handle_mut()?.stage(key.try_into().map_err(thrown)?, value).map_err(thrown)
    }

    /// The next table, in the same layout. It leaves out new keys that collide.
    #[napi(catch_unwind)]
    pub fn updated(&mut self) -> Result<Table> {
        let handle = self.handle_mut()?;
        Self::holding(in_pool(|| handle.updated())?)
    }

    /// The next table, in a layout that takes every key. `entropy` is 32 bytes from the system.
    #[napi(catch_unwind)]
    pub fn laid_out(&mut self, entropy: &[u8]) -> Result<Table> {
        let (handle, mut rng) = (self.handle_mut()?, rng_from(entropy)?);
        Self::holding(in_pool(|| handle.laid_out(&mut rng))?)
    }

    /// The same table in little memory. Each call to its `answer` takes as long as an update.
    #[napi(catch_unwind)]
    pub fn folded(&self) -> Result<Table> {
        Ok(Self(Some(self.handle()?.table().folded().into())))
    }

    /// The response to each query, or no bytes if it is refused.
    #[napi(catch_unwind)]
    pub fn answer<'a>(
        &self,
        env: &'a Env,
        queries: Vec<&[u8]>,
    ) -> Result<Vec<Uint8ArraySlice<'a>>> {
        let table = self.handle()?.table();
        let responses = in_pool(|| table.answer(&queries))?.into_iter();
        // Only memory that the engine owns can be transferred to another thread.
        responses.map(|it| Uint8ArraySlice::copy_from(env, it.unwrap_or_default())).collect()
    }

    /// Lets go of the table without waiting for the garbage collector.
    #[napi]
    pub fn free(&mut self) {
        self.0 = None;
    }

    fn holding(handle: std::result::Result<Handle, postern_pir::Error>) -> Result<Self> {
        Ok(Self(Some(handle.map_err(thrown)?)))
    }

    fn handle(&self) -> Result<&Handle> {
        self.0.as_ref().ok_or_else(freed)
    }

    fn handle_mut(&mut self) -> Result<&mut Handle> {
        self.0.as_mut().ok_or_else(freed)
    }
}
