//! Hands an emitted program to the JavaScript engine and calls the result.

use js_sys::WebAssembly::{Instance, Module};
use js_sys::{Function, Object, Reflect, Uint8Array};
use postern_equix::hashx::{Batch, HashX, KERNEL_LANES};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// A compiled program.
    #[wasm_bindgen(extends = Function)]
    pub type Kernel;

    #[wasm_bindgen(method, js_name = call)]
    fn call_with_address(this: &Kernel, receiver: u32, address: usize, warm_up: u32);
}

/// Firefox optimises a function this size only after tens of thousands of loop iterations, which
/// would otherwise be much of the solve. V8 needs only one batch, and more would cost time.
const FIREFOX_WARM_UP: u32 = 80_000;

impl Kernel {
    /// Fails where the host forbids compiling. Optimised code follows from a background thread.
    pub fn compile(hashx: &HashX) -> Result<Self, JsValue> {
        let module = Module::new(&Uint8Array::from(&hashx.emit_module()[..]))?;
        let (imports, host) = (Object::new(), Object::new());
        Reflect::set(&host, &"memory".into(), &wasm_bindgen::memory())?;
        Reflect::set(&imports, &"host".into(), &host)?;
        let exports = Instance::new(&module, &imports)?.exports();
        let kernel: Self = Reflect::get(&exports, &"run".into())?.unchecked_into();
        let is_firefox = Reflect::has(&js_sys::global(), &"InternalError".into())?;
        kernel.invoke(&mut [[0; KERNEL_LANES]; 8], if is_firefox { FIREFOX_WARM_UP } else { 0 });
        Ok(kernel)
    }

    pub fn run(&self, batch: &mut Batch<KERNEL_LANES>) {
        self.invoke(batch, 0);
    }

    fn invoke(&self, batch: &mut Batch<KERNEL_LANES>, warm_up: u32) {
        self.call_with_address(0, batch.as_mut_ptr().expose_provenance(), warm_up);
    }
}
