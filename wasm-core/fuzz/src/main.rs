//! libFuzzer's entry point.

#![no_main]
#![cfg(fuzzing)]

mod enclave;
mod equix;
mod hornet;
mod onion;
mod pir;
mod shares;
mod token;

use postern_fuzz::{choose, target};
use std::sync::LazyLock;

static CHOSEN: LazyLock<&target::Target> = LazyLock::new(|| {
    choose(&[
        enclave::TARGETS,
        equix::TARGETS,
        hornet::TARGETS,
        onion::TARGETS,
        pir::TARGETS,
        shares::TARGETS,
        token::TARGETS,
    ])
});

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&CHOSEN), |input: &[u8]| {
    (CHOSEN.check)(input);
});
