//! What the standard library would supply, at a fraction of its size.

#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

/// Traps, as the standard handler does, but formats no message, which nothing would print.
// Clippy checks the whole workspace at once, and so links the other facades' standard library.
#[cfg(not(clippy))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    core::arch::wasm32::unreachable()
}
