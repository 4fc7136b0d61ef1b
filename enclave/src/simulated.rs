//! A simulated enclave. It protects nothing: the host can read the key, and forge the quote.

use crate::with_path;
use postern_enclave::Attester;
use rand_core::{OsRng, RngCore};
use sha2::{Digest, Sha256};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::{env, fs};

pub struct Simulated {
    measurement: [u8; 32],
    sealing_key: Vec<u8>,
}

impl Simulated {
    /// Makes `key_file` if it is missing. The measurement is the SHA-256 of this program.
    pub fn open(key_file: &Path) -> io::Result<Self> {
        let sealing_key = match fs::read(key_file) {
            Err(error) if error.kind() == ErrorKind::NotFound => create_key(key_file),
            other => other,
        };
        Ok(Self {
            measurement: Sha256::digest(fs::read(env::current_exe()?)?).into(),
            sealing_key: sealing_key.map_err(with_path(key_file))?,
        })
    }
}

fn create_key(path: &Path) -> io::Result<Vec<u8>> {
    let mut key = vec![0; 16];
    OsRng.fill_bytes(&mut key);
    let mut file = fs::OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
    file.write_all(&key)?;
    file.sync_all()?;
    Ok(key)
}

impl Attester for Simulated {
    fn is_simulated(&self) -> bool {
        true
    }

    fn sealing_key(&self) -> &[u8] {
        &self.sealing_key
    }

    fn quote(&mut self, report_data: &[u8; 64]) -> Option<Vec<u8>> {
        Some([&self.measurement[..], report_data].concat())
    }
}
