//! Translates a program to WebAssembly, so that the engine's compiler does for us what the native
//! solvers' own compilers do for them.

use super::assembler::{Function, Opcode::*};
use super::program::{Block, Instruction, Op, PROBE, Program, SPAN};

/// Inputs for each call. Engines swap in optimised code only between calls, so calls stay short.
pub const KERNEL_LANES: usize = 256;

/// How a jump is written. The results are the same; engines differ in which they run faster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JumpStyle {
    /// The span is the body of a loop. Better in Firefox.
    Loop,
    /// The span stands a second time, under a condition. Better in V8.
    Repeat,
}

const ROW_BYTES: i32 = 8 * KERNEL_LANES as i32;

// Locals of type i32.
const LANE_ADDRESS: u8 = 0;
const END_ADDRESS: u8 = 1;
const PROBE_BITS: u8 = 2;
/// All ones after the jump, so that no later probe looks clear.
const HAS_JUMPED: u8 = 3;
// Locals of type i64.
const R0: u8 = 4;
const D_LOW: u8 = R0 + 8;
const D_HIGH: u8 = R0 + 9;
const S_LOW: u8 = R0 + 10;
const S_HIGH: u8 = R0 + 11;
const PARTIAL: u8 = R0 + 12;

pub fn module(program: &Program, style: JumpStyle) -> Vec<u8> {
    let mut code = Function::new(HAS_JUMPED, PARTIAL - HAS_JUMPED);
    code.get(LANE_ADDRESS).i32(ROW_BYTES).op(I32Add).set(END_ADDRESS);

    code.begin_loop().i32(0).set(HAS_JUMPED);
    for register in 0..8 {
        code.get(LANE_ADDRESS).load_i64(ROW_BYTES * i32::from(register)).set(R0 + register);
    }
    for block in program {
        emit_block(&mut code, block, style);
    }
    for register in 0..8 {
        code.get(LANE_ADDRESS).get(R0 + register).store_i64(ROW_BYTES * i32::from(register));
    }
    code.get(LANE_ADDRESS).i32(8).op(I32Add).tee(LANE_ADDRESS);
    code.get(END_ADDRESS).op(I32Ne).branch_if(0).op(End);

    code.into_module()
}

fn emit_block(code: &mut Function, block: &Block, style: JumpStyle) {
    let instructions = &block.instructions;
    emit_all(code, &instructions[..SPAN.start]);
    if style == JumpStyle::Loop {
        code.begin_loop();
    }

    emit_all(code, &instructions[SPAN.start..=PROBE]);
    code.get(R0 + instructions[PROBE].destination).op(I32WrapI64);
    code.get(HAS_JUMPED).op(I32Or).set(PROBE_BITS);
    emit_all(code, &instructions[PROBE + 1..SPAN.end]);

    code.get(PROBE_BITS).i32(block.branch_mask.cast_signed()).op(I32And).op(I32Eqz);
    code.begin_if().i32(-1).set(HAS_JUMPED);
    match style {
        JumpStyle::Loop => {
            code.branch(1).op(End);
        }
        JumpStyle::Repeat => emit_all(code, &instructions[SPAN]),
    }
    code.op(End);

    emit_all(code, &instructions[SPAN.end..]);
}

fn emit_all(code: &mut Function, instructions: &[Instruction]) {
    for instruction in instructions {
        let (d, s) = (R0 + instruction.destination, R0 + instruction.source);
        let immediate = instruction.immediate;
        match instruction.op {
            Op::UMulHigh => emit_mul_high(code, d, s, false),
            Op::SMulHigh => emit_mul_high(code, d, s, true),
            Op::Mul => code.get(d).get(s).op(I64Mul),
            Op::Sub => code.get(d).get(s).op(I64Sub),
            Op::Xor => code.get(d).get(s).op(I64Xor),
            Op::AddShift => code.get(d).get(s).i64(immediate).op(I64Shl).op(I64Add),
            Op::RotateRight => code.get(d).i64(immediate).op(I64RotateRight),
            Op::AddConst => code.get(d).i64(immediate).op(I64Add),
            Op::XorConst => code.get(d).i64(immediate).op(I64Xor),
        }
        .set(d);
    }
}

/// WebAssembly has no high multiplication, so this is long multiplication on 32-bit halves.
/// With signed high halves and signed carries the same steps give the signed product.
fn emit_mul_high(code: &mut Function, d: u8, s: u8, signed: bool) -> &mut Function {
    let shift = if signed { I64ShrSigned } else { I64ShrUnsigned };
    for (word, low, high) in [(d, D_LOW, D_HIGH), (s, S_LOW, S_HIGH)] {
        code.get(word).op(I32WrapI64).op(I64ExtendUnsigned).set(low);
        code.get(word).i64(32).op(shift).set(high);
    }
    code.get(D_LOW).get(S_LOW).op(I64Mul).i64(32).op(I64ShrUnsigned);
    code.get(D_HIGH).get(S_LOW).op(I64Mul).op(I64Add).tee(PARTIAL);
    code.op(I32WrapI64).op(I64ExtendUnsigned);
    code.get(D_LOW).get(S_HIGH).op(I64Mul).op(I64Add).i64(32).op(shift);
    code.get(PARTIAL).i64(32).op(shift).op(I64Add);
    code.get(D_HIGH).get(S_HIGH).op(I64Mul).op(I64Add)
}
