//! Sets `cfg(no_shared_folder)` where the repository has no `../shared` beside it.

fn main() {
    // Cargo runs the script whenever this path is missing, so it notices the folder come and go.
    println!("cargo::rerun-if-changed=../../../shared/vectors/public");
    println!("cargo::rustc-check-cfg=cfg(no_shared_folder)");
    if !std::path::Path::new("../../../shared").exists() {
        println!("cargo::rustc-cfg=no_shared_folder");
    }
}
