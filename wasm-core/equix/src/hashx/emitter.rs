//! Translates a program to WebAssembly, so that the engine's compiler does for us what the native
//! solvers' own compilers do for them.

use super::assembler::{Function, Opcode::*};
use super::program::{BRANCH_INPUT, Block, Instruction, LOOP_BODY, Op, Program};
use alloc::vec::Vec;

/// Inputs for each call. Engines swap in optimised code only between calls, so calls stay short.
pub const KERNEL_LANES: usize = 256;

const ROW_BYTES: i32 = 8 * KERNEL_LANES as i32;

// The parameters.
const LANE_ADDRESS: u8 = 0;
const WARM_UP: u8 = 1;
// Locals of type i32.
const END_ADDRESS: u8 = 2;
const RESUME_BLOCK: u8 = 3;
/// All ones after the jump, so that no later branch is taken.
const HAS_JUMPED: u8 = 4;
// Locals of type i64.
const R0: u8 = 5;
const D_LOW: u8 = R0 + 8;
const D_HIGH: u8 = R0 + 9;
const S_LOW: u8 = R0 + 10;
const S_HIGH: u8 = R0 + 11;
const PARTIAL: u8 = R0 + 12;

pub fn module(program: &Program) -> Vec<u8> {
    let mut code = Function::new(HAS_JUMPED - WARM_UP, PARTIAL - HAS_JUMPED);
    code.get(LANE_ADDRESS).i32(ROW_BYTES).op(I32Add).set(END_ADDRESS);

    // Warm-up iterations use the lanes' loop, since engines weigh a loop by its body's size.
    code.begin_loop().get(WARM_UP).begin_if();
    code.get(WARM_UP).i32(-1).op(I32Add).set(WARM_UP).op(Else);
    emit_lane(&mut code, program);
    code.get(LANE_ADDRESS).i32(8).op(I32Add).set(LANE_ADDRESS).op(End);
    code.get(LANE_ADDRESS).get(END_ADDRESS).op(I32Ne).branch_if(0).op(End);

    code.into_module()
}

/// One loop serves all 16 jumps: a jump stores its block's number and restarts the loop, whose
/// `br_table` goes to the target. This compiles faster than 16 loops or 16 copied bodies.
fn emit_lane(code: &mut Function, program: &Program) {
    let offset = |register: u8| ROW_BYTES * i32::from(register);
    for register in 0..8 {
        code.get(LANE_ADDRESS).load_i64(offset(register)).set(R0 + register);
    }
    code.i32(0).tee(HAS_JUMPED).set(RESUME_BLOCK);
    emit_all(code, &program[0].instructions[..LOOP_BODY.start]);

    let blocks = program.len() as u8;
    code.begin_loop().switch(RESUME_BLOCK, blocks);
    for (number, block) in (0..).zip(program) {
        if number > 0 {
            emit_all(code, &block.instructions[..LOOP_BODY.start]);
        }
        code.op(End);
        emit_loop_body(code, block);
        code.begin_if().i32(-1).set(HAS_JUMPED).i32(number.into()).set(RESUME_BLOCK);
        code.branch(blocks - number).op(End);
        emit_all(code, &block.instructions[LOOP_BODY.end..]);
    }
    code.op(End);

    for register in 0..8 {
        code.get(LANE_ADDRESS).get(R0 + register).store_i64(offset(register));
    }
}

/// Leaves on the stack whether to jump.
fn emit_loop_body(code: &mut Function, Block { instructions, branch_mask }: &Block) {
    emit_all(code, &instructions[LOOP_BODY]);
    code.get(R0 + instructions[BRANCH_INPUT].destination).op(I32WrapI64).get(HAS_JUMPED).op(I32Or);
    code.i32(branch_mask.cast_signed()).op(I32And).op(I32Eqz);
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
    // Each half is made only when it is needed, since registers are scarce.
    code.get(s).op(I32WrapI64).op(I64ExtendUnsigned).tee(S_LOW);
    code.get(d).op(I32WrapI64).op(I64ExtendUnsigned).tee(D_LOW);
    code.op(I64Mul).i64(32).op(I64ShrUnsigned);
    code.get(S_LOW).get(d).i64(32).op(shift).tee(D_HIGH).op(I64Mul).op(I64Add).set(PARTIAL);
    code.get(D_LOW).get(s).i64(32).op(shift).tee(S_HIGH).op(I64Mul);
    code.get(D_HIGH).get(S_HIGH).op(I64Mul).set(D_HIGH);
    code.get(PARTIAL).op(I32WrapI64).op(I64ExtendUnsigned).op(I64Add).i64(32).op(shift);
    code.get(PARTIAL).i64(32).op(shift);
    code.get(D_HIGH).op(I64Add).op(I64Add)
}
