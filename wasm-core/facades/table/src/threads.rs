//! Threads for rayon. WebAssembly cannot start one, so the host lends it workers of its own, each
//! with an instance of this module over the same memory.

use rayon::{ThreadBuilder, ThreadPoolBuilder};
use std::io::ErrorKind::BrokenPipe;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{LazyLock, Mutex};
use wasm_bindgen::prelude::*;

type Unstarted = (Sender<ThreadBuilder>, Mutex<Receiver<ThreadBuilder>>);

/// One pool answers while the other builds.
static POOLS: LazyLock<[Unstarted; 2]> = LazyLock::new(|| {
    [channel(), channel()].map(|(sender, receiver)| (sender, Mutex::new(receiver)))
});

fn unstarted(pool: usize) -> Result<&'static Unstarted, JsError> {
    POOLS.get(pool).ok_or_else(|| JsError::new("there are two pools"))
}

/// Shares this thread's work from now on with that many others, which call `help` for the same
/// pool. Without it, a table uses one thread.
#[wasm_bindgen(js_name = shareWork)]
pub fn share_work(pool: usize, helpers: usize) -> Result<(), JsError> {
    let (sender, _) = unstarted(pool)?;
    let builder = ThreadPoolBuilder::new().num_threads(helpers + 1).use_current_thread();
    let hand_over = |thread| sender.send(thread).map_err(|_| BrokenPipe.into());
    // Dropping the pool would end its threads.
    std::mem::forget(builder.spawn_handler(hand_over).build()?);
    Ok(())
}

/// Runs one of a pool's threads, and does not return.
#[wasm_bindgen]
pub fn help(pool: usize) -> Result<(), JsError> {
    let thread = unstarted(pool)?.1.lock()?.recv()?;
    thread.run();
    Ok(())
}
