//! The program inside the enclave. It reads calls from standard input and writes their results to
//! standard output, each after its length in 4 bytes. A result starts with 0, or is 1 and a reason.

mod gramine;
mod simulated;

use gramine::Gramine;
use postern_enclave::{Attester, Enclave};
use rand_core::OsRng;
use simulated::Simulated;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::process::ExitCode;

/// A ring's largest query, with its list of rows, is a third of this.
const MAX_CALL_BYTES: usize = 1 << 20;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let served = match &arguments[..] {
        [kind, folder] if kind == "gramine" => Gramine::open(Path::new(folder)).and_then(serve),
        [kind, file] if kind == "simulated" => Simulated::open(Path::new(file)).and_then(serve),
        _ => {
            eprintln!("usage: postern-enclave gramine /dev/attestation | simulated KEY_FILE");
            return ExitCode::from(2);
        }
    };
    let Err(error) = served else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::FAILURE
}

/// Answers calls until the host closes standard input.
fn serve(attester: impl Attester) -> io::Result<()> {
    let mut enclave = Enclave::new(attester, OsRng);
    let mut input = io::stdin().lock();
    let mut output = raw_output()?;
    while let Some(call) = read_call(&mut input)? {
        let (status, result) = match enclave.call(&call) {
            Ok(result) => (0, result),
            Err(error) => (1, error.to_string().into_bytes()),
        };
        let length = (result.len() as u32 + 1).to_be_bytes();
        output.write_all(&[&length[..], &[status], &result].concat())?;
    }
    Ok(())
}

/// Unbuffered output. `Stdout` scans for line ends, so its memory accesses depend on the data.
fn raw_output() -> io::Result<std::fs::File> {
    use std::os::fd::AsFd;
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

fn read_call(input: &mut impl Read) -> io::Result<Option<Vec<u8>>> {
    let mut length = [0; 4];
    match input.read_exact(&mut length) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
        other => other?,
    }
    let length = u32::from_be_bytes(length) as usize;
    if length > MAX_CALL_BYTES {
        return Err(io::Error::other("the call is too long"));
    }
    let mut call = vec![0; length];
    input.read_exact(&mut call)?;
    Ok(Some(call))
}

/// Adds the file's name to an error about it.
fn with_path(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::other(format!("cannot use {}: {error}", path.display()))
}
