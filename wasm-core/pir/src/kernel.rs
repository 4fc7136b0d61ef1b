//! The choice of an instruction set, at run time.

#[cfg(all(feature = "native", target_arch = "x86_64"))]
use crate::simd::x86::{Avx2, Avx512};

/// The instructions that a table computes with. All of them give the same bytes.
#[derive(Clone, Copy, Debug)]
pub struct Kernel(pub(crate) Choice);

#[derive(Clone, Copy, Debug)]
pub enum Choice {
    Portable,
    #[cfg(all(feature = "native", target_arch = "x86_64"))]
    Avx2(Avx2),
    #[cfg(all(feature = "native", target_arch = "x86_64"))]
    Avx512(Avx512),
}

impl Kernel {
    /// Those that this processor can run, from the narrowest to the widest.
    pub fn available() -> Vec<Self> {
        let choices = [
            Some(Choice::Portable),
            #[cfg(all(feature = "native", target_arch = "x86_64"))]
            Avx2::try_new().map(Choice::Avx2),
            #[cfg(all(feature = "native", target_arch = "x86_64"))]
            Avx512::try_new().map(Choice::Avx512),
        ];
        choices.into_iter().flatten().map(Self).collect()
    }

    /// The widest that this processor can run.
    pub fn best() -> Self {
        Self::available().pop().unwrap_or(Self(Choice::Portable))
    }

    /// The usual name of its instruction set.
    pub fn name(self) -> &'static str {
        match self.0 {
            Choice::Portable if cfg!(target_arch = "aarch64") => "NEON",
            Choice::Portable if cfg!(target_arch = "x86_64") => "SSE2",
            Choice::Portable => "portable",
            #[cfg(all(feature = "native", target_arch = "x86_64"))]
            Choice::Avx2(_) => "AVX2",
            #[cfg(all(feature = "native", target_arch = "x86_64"))]
            Choice::Avx512(_) => "AVX-512",
        }
    }
}

/// Evaluates `$body` with `$simd` as the kernel's [`crate::simd::Simd`].
macro_rules! with_simd {
    ($kernel:expr, $simd:ident => $body:expr) => {
        match $kernel.0 {
            $crate::kernel::Choice::Portable => {
                let $simd = $crate::simd::portable::Portable;
                $body
            }
            #[cfg(all(feature = "native", target_arch = "x86_64"))]
            $crate::kernel::Choice::Avx2($simd) => $body,
            #[cfg(all(feature = "native", target_arch = "x86_64"))]
            $crate::kernel::Choice::Avx512($simd) => $body,
        }
    };
}
pub(crate) use with_simd;
