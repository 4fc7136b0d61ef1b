//! The fuzz targets, on seeded mutants of their samples.

#[path = "../../fuzz/src/target.rs"]
mod target;
#[path = "../../fuzz/src/onion/mod.rs"]
mod targets;

#[test]
fn mutants_break_no_property() {
    targets::TARGETS.iter().for_each(|target| target.try_mutants(300));
}
