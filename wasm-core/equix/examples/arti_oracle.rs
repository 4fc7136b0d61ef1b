//! Prints Arti's solutions for each challenge given in hexadecimal, a line for each.
//! The SDK's tests compare the emitted WebAssembly, which cannot run here, with this.

fn main() {
    for challenge in std::env::args().skip(1) {
        let challenge = hex::decode(challenge).expect("a challenge in hexadecimal");
        let solutions = equix::solve(&challenge).unwrap_or_default();
        let solutions: Vec<_> = solutions.iter().map(|s| hex::encode(s.to_bytes())).collect();
        println!("{}", solutions.join(" "));
    }
}
