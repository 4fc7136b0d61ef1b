//! SGX through Gramine's pseudo-files. This has only ever run against a folder that imitates them.

use crate::with_path;
use postern_enclave::Attester;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub struct Gramine {
    folder: PathBuf,
    sealing_key: Vec<u8>,
}

impl Gramine {
    /// The manifest fixes `folder`. If the host could choose it, it could choose the sealing key.
    pub fn open(folder: &Path) -> io::Result<Self> {
        let read = |name| fs::read(folder.join(name)).map_err(with_path(&folder.join(name)));
        if read("attestation_type")?.trim_ascii() != b"dcap" {
            return Err(io::Error::other("the manifest must set sgx.remote_attestation to dcap"));
        }
        // Not the MRSIGNER key: the operator could sign another program that prints the records.
        let sealing_key = read("keys/_sgx_mrenclave")?;
        if sealing_key.len() != 16 {
            return Err(io::Error::other("the sealing key is not 16 bytes long"));
        }
        Ok(Self { folder: folder.into(), sealing_key })
    }
}

impl Attester for Gramine {
    fn is_simulated(&self) -> bool {
        false
    }

    fn sealing_key(&self) -> &[u8] {
        &self.sealing_key
    }

    fn quote(&mut self, report_data: &[u8; 64]) -> Option<Vec<u8>> {
        use io::Write;
        let file = fs::OpenOptions::new().write(true).open(self.folder.join("user_report_data"));
        file.and_then(|mut file| file.write_all(report_data)).ok()?;
        fs::read(self.folder.join("quote")).ok()
    }
}
