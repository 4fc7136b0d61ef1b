//! Hands an emitted program to the JavaScript engine and calls the result.

use js_sys::WebAssembly::{Instance, Module};
use js_sys::{Function, Object, Reflect, Uint8Array};
use postern_equix::hashx::{Batch, HashX, JumpStyle, KERNEL_LANES};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// A compiled program.
    #[wasm_bindgen(extends = Function)]
    pub type Kernel;

    #[wasm_bindgen(method, js_name = call)]
    fn call_with_address(this: &Kernel, receiver: u32, address: usize);
}

impl Kernel {
    /// Fails where the host forbids compiling.
    pub fn compile(hashx: &HashX, style: JumpStyle) -> Result<Self, JsValue> {
        let module = Module::new(&Uint8Array::from(&hashx.emit_module(style)[..]))?;
        let (imports, host) = (Object::new(), Object::new());
        Reflect::set(&host, &"memory".into(), &wasm_bindgen::memory())?;
        Reflect::set(&imports, &"host".into(), &host)?;
        let exports = Instance::new(&module, &imports)?.exports();
        Ok(Reflect::get(&exports, &"run".into())?.unchecked_into())
    }

    pub fn run(&self, batch: &mut Batch<KERNEL_LANES>) {
        self.call_with_address(0, batch.as_mut_ptr().expose_provenance());
    }
}
