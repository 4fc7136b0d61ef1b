//! Threads for rayon. WebAssembly cannot start one, so the host lends it workers of its own, each
//! with an instance of this module over the same memory.

use rayon::{ThreadBuilder, ThreadPoolBuilder};
use std::io::ErrorKind::BrokenPipe;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{LazyLock, Mutex};
use wasm_bindgen::prelude::*;

static UNSTARTED: LazyLock<(Sender<ThreadBuilder>, Mutex<Receiver<ThreadBuilder>>)> =
    LazyLock::new(|| {
        let (sender, receiver) = channel();
        (sender, Mutex::new(receiver))
    });

/// Blocks until that many other threads have called `help`. Without it, a table uses one thread.
#[wasm_bindgen(js_name = awaitHelpers)]
pub fn await_helpers(helpers: usize) -> Result<(), JsError> {
    let pool = ThreadPoolBuilder::new().num_threads(helpers + 1).use_current_thread();
    let hand_over = |thread| UNSTARTED.0.send(thread).map_err(|_| BrokenPipe.into());
    Ok(pool.spawn_handler(hand_over).build_global()?)
}

/// Runs one of rayon's worker threads, and does not return while the pool lives.
#[wasm_bindgen]
pub fn help() -> Result<(), JsError> {
    let thread = UNSTARTED.1.lock()?.recv()?;
    thread.run();
    Ok(())
}
