//! Sets `cfg(no_shared_folder)` where the repository has no `../shared` beside it.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(no_shared_folder)");
    // Cargo runs the script again whenever a watched path is missing.
    if std::path::Path::new("../../../shared").exists() {
        println!("cargo::rerun-if-changed=../../../shared/vectors/public");
    } else {
        // Not the folder itself: if it arrived with old timestamps, cargo would see no change.
        println!("cargo::rerun-if-changed=a-path-that-never-exists");
        println!("cargo::rustc-cfg=no_shared_folder");
    }
}
