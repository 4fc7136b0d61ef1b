//! Hands an emitted program to the JavaScript engine and calls the result.

use postern_equix::hashx::{Dialect, HashX, KernelMemory};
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

/// Engines optimise a function only after so many loop iterations, which would otherwise be
/// part of the solve.
const FIREFOX_WARM_UP: u32 = 40_000;
const V8_WARM_UP: u32 = 1_000;

impl Kernel {
    /// Fails where the host forbids compiling, or lacks the wide arithmetic that is asked for.
    /// Optimised code follows from a background thread.
    pub fn compile(hashx: &HashX, is_wide: bool) -> Result<Self, JsValue> {
        let is_firefox = INTERNAL_ERROR.with(Option::is_some);
        let dialect = match (is_wide, is_firefox) {
            (true, _) => Dialect::Wide,
            (false, true) => Dialect::ManyLoops,
            (false, false) => Dialect::OneLoop,
        };
        let module = Module::new(&hashx.emit_module(dialect))?;
        let (imports, host) = (Object::new(), Object::new());
        host.set_memory(&wasm_bindgen::memory());
        imports.set_host(&host);
        let kernel = Instance::new(&module, &imports)?.exports().run();
        kernel.call_with_address(0, 0, if is_firefox { FIREFOX_WARM_UP } else { V8_WARM_UP });
        Ok(kernel)
    }

    pub fn run(&self, memory: &mut KernelMemory) {
        self.call_with_address(0, memory.as_mut_ptr().expose_provenance(), 0);
    }
}
