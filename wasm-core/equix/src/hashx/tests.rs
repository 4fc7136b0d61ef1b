//! The vectors' intermediate values, which show the first step that a change breaks.

use super::program::{Instruction, LOOP_BODY};
use super::*;
use serde_json::{Value, json};

fn hex_words(words: &[u64]) -> Value {
    words.iter().map(|word| format!("{word:016x}")).collect()
}

/// The program as the vectors list it, targets and branches included.
fn listing(program: &Program) -> Value {
    let row = |i: &Instruction| json!([i.op as u8, i.destination, i.source, i.immediate as u32]);
    let mut rows = Vec::new();
    for block in program {
        let mut block_rows: Vec<_> = block.instructions.iter().map(row).collect();
        block_rows.insert(LOOP_BODY.end, json!([10, 0, 0, block.branch_mask]));
        block_rows.insert(LOOP_BODY.start, json!([9, 0, 0, 0]));
        rows.extend(block_rows);
    }
    rows.into()
}

#[test]
fn keys_streams_registers_and_programs_match_the_vectors() {
    let vectors: Value =
        serde_json::from_str(include_str!("../../vectors/equix-vectors.json")).unwrap();
    let mut programs = 0;
    for case in vectors["challenges"].as_array().unwrap() {
        if case["rejected"] == true {
            continue;
        }
        let seed = hex::decode(case["challenge"].as_str().unwrap()).unwrap();
        let keys = derive_keys(&seed);
        assert_eq!(hex_words(keys.as_flattened()), case["keys"]);
        let stream = siphash::stream_words(keys[0], [0, 1, 2, 3].into()).to_array();
        assert_eq!(hex_words(&stream), case["stream"]);
        let registers = siphash::initial_registers(keys[1], u64x4::ZERO).map(|it| it.to_array()[1]);
        assert_eq!(hex_words(&registers), case["registers_for_input_0"]);
        if let Some(expected) = case.get("program") {
            assert_eq!(&listing(&HashX::new(&seed).unwrap().program), expected);
            programs += 1;
        }
    }
    assert_eq!(programs, 5);
}
