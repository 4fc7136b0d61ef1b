//! `wasm-bindgen --target web`, without the test runner and HTTP client that come with that command.

use std::error::Error;
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, module, folder, name] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: postern-bindgen MODULE OUTPUT_FOLDER NAME".into());
    };
    let mut bindgen = Bindgen::new();
    bindgen.web(true)?.typescript(true).omit_default_module_path(false);
    // Only debuggers read these, and visitors would download them.
    bindgen.remove_name_section(true).remove_producers_section(true);
    Ok(bindgen.input_path(module).out_name(name).generate(folder)?)
}
