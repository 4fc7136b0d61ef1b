//! Hands an emitted program to the JavaScript engine and calls the result.

use postern_equix::hashx::{Batch, HashX, KERNEL_LANES};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    type Object;
    #[wasm_bindgen(constructor)]
    fn new() -> Object;
    #[wasm_bindgen(method, setter)]
    fn set_host(this: &Object, host: &Object);
    #[wasm_bindgen(method, setter)]
    fn set_memory(this: &Object, memory: &JsValue);
    #[wasm_bindgen(method, getter)]
    fn run(this: &Object) -> Kernel;

    #[wasm_bindgen(js_namespace = WebAssembly)]
    type Module;
    #[wasm_bindgen(js_namespace = WebAssembly, constructor, catch)]
    fn new(bytes: &[u8]) -> Result<Module, JsValue>;

    #[wasm_bindgen(js_namespace = WebAssembly)]
    type Instance;
    #[wasm_bindgen(js_namespace = WebAssembly, constructor, catch)]
    fn new(module: &Module, imports: &Object) -> Result<Instance, JsValue>;
    #[wasm_bindgen(method, getter)]
    fn exports(this: &Instance) -> Object;

    /// Only Firefox has it.
    #[wasm_bindgen(thread_local_v2, js_name = InternalError)]
    static INTERNAL_ERROR: Option<Object>;

    /// A compiled program.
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
        let module = Module::new(&hashx.emit_module())?;
        let (imports, host) = (Object::new(), Object::new());
        host.set_memory(&wasm_bindgen::memory());
        imports.set_host(&host);
        let kernel = Instance::new(&module, &imports)?.exports().run();
        let is_firefox = INTERNAL_ERROR.with(Option::is_some);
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
