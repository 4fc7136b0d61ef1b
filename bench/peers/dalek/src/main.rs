//! Checks tokens with RFC 9497's `Evaluate` on bare `curve25519-dalek`, and prints the CPU seconds
//! that one takes.
//!
//! `dalek SECRET_KEY` reads an input and its authenticator from each line. All in hexadecimal.

use cpu_time::ProcessTime;
use curve25519_dalek::{RistrettoPoint, Scalar};
use sha2::{Digest, Sha512};
use std::error::Error;

const DOMAIN: &[u8] = b"HashToGroup-OPRFV1-\x01-ristretto255-SHA512";

fn hash(parts: &[&[u8]]) -> [u8; 64] {
    parts.iter().fold(Sha512::new(), |hash, part| hash.chain_update(part)).finalize().into()
}

fn evaluate(key: &Scalar, input: &[u8]) -> [u8; 64] {
    // RFC 9380's `expand_message_xmd`, for one block.
    let domain_length = [DOMAIN.len() as u8];
    let first = hash(&[&[0; 128], input, &[0, 64, 0], DOMAIN, &domain_length]);
    let point = RistrettoPoint::from_uniform_bytes(&hash(&[&first, &[1], DOMAIN, &domain_length]));
    let element = (point * key).compress();
    let length = (input.len() as u16).to_be_bytes();
    hash(&[&length, input, &[0, 32], element.as_bytes(), b"Finalize"])
}

fn main() -> Result<(), Box<dyn Error>> {
    let key = hex::decode(std::env::args().nth(1).ok_or("give the secret key")?)?;
    let key = Scalar::from_bytes_mod_order(key.as_slice().try_into()?);
    let mut tokens = Vec::new();
    for line in std::io::stdin().lines() {
        tokens.push(line?.split(' ').map(hex::decode).collect::<Result<Vec<_>, _>>()?);
    }

    let start = ProcessTime::now();
    if !tokens.iter().all(|token| evaluate(&key, &token[0])[..] == token[1]) {
        return Err("a genuine token was refused".into());
    }
    println!("{}", start.elapsed().as_secs_f64() / tokens.len() as f64);
    Ok(())
}
