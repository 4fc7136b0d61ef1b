//! Picks the target that libFuzzer is to run.

pub mod target;

use std::path::Path;
use std::{env, fs, process};
use target::Target;

/// The target named in `FUZZ_TARGET`, with its samples written to the folder `FUZZ_CORPUS`.
/// If there is no such target, this lists them and ends the process.
pub fn choose(lists: &[&'static [Target]]) -> &'static Target {
    let all = lists.iter().copied().flatten();
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    let Some(target) = all.clone().find(|target| target.name == name) else {
        all.for_each(|target| println!("{}", target.name));
        process::exit(if name.is_empty() { 0 } else { 2 })
    };
    if let Some(corpus) = env::var_os("FUZZ_CORPUS") {
        for (number, sample) in (target.samples)().iter().enumerate() {
            fs::write(Path::new(&corpus).join(format!("sample-{number}")), sample).unwrap();
        }
    }
    target
}
