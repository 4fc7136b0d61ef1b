//! Translates a program to WebAssembly, so that the engine's compiler does for us what the native
//! solvers' own compilers do for them.

use super::assembler::{Function, Opcode::*};
use super::program::{BRANCH_INPUT, Block, Instruction, LOOP_BODY, Op, Program};
use alloc::vec::Vec;

/// Inputs for each call. Engines swap in optimised code only between calls, so calls stay short.
pub const KERNEL_LANES: usize = 256;

/// What generated code works on: the rows of a batch, and one that says which lanes have jumped.
pub type KernelMemory = [[u64; KERNEL_LANES]; 9];

/// All compute the same. Each is the fastest of those measured in its engine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// For V8, which compiles one loop much faster than sixteen.
    OneLoop,
    /// For Firefox, which runs a loop for each block faster.
    ManyLoops,
    /// With wide arithmetic, which few engines have. Firefox's high multiplication takes so many
    /// registers that it pays only in short loops, so all lanes pass a block before the next.
    Wide,
}

const ROW_BYTES: i32 = 8 * KERNEL_LANES as i32;
const BLOCKS: u8 = 16;
const JUMPED_ROW: u8 = 8;

// The parameters.
const ADDRESS: u8 = 0;
const WARM_UP: u8 = 1;
// A local of type i32.
const RESUME_BLOCK: u8 = 2;
// Locals of type i64.
const R0: u8 = 3;
const D_LOW: u8 = R0 + 8;
const D_HIGH: u8 = R0 + 9;
const S_LOW: u8 = R0 + 10;
const S_HIGH: u8 = R0 + 11;
const PARTIAL: u8 = R0 + 12;

// Globals, for what is seldom read. Locals would take registers from the program.
const END_ADDRESS: u8 = 0;
const LANE_ADDRESS: u8 = 1;
/// All ones after the jump, so that no later branch is taken.
const HAS_JUMPED: u8 = 2;
const WARM_UP_LEFT: u8 = 3;

pub fn module(program: &Program, dialect: Dialect) -> Vec<u8> {
    let code = Function::new(RESUME_BLOCK - WARM_UP, PARTIAL - RESUME_BLOCK);
    let mut emitter = Emitter { code, dialect, loaded: 0 };
    emitter.program(program);
    emitter.code.into_module()
}

struct Emitter {
    code: Function,
    dialect: Dialect,
    /// A bit for each register that has been read from its row.
    loaded: u8,
}

impl Emitter {
    fn program(&mut self, program: &Program) {
        let code = &mut self.code;
        code.get(ADDRESS).i32(ROW_BYTES).op(I32Add).set_global(END_ADDRESS);
        code.get(WARM_UP).set_global(WARM_UP_LEFT);

        // Warm-up iterations use the outermost loop, since engines weigh a loop by its size.
        code.begin_loop().get_global(WARM_UP_LEFT).begin_if();
        code.get_global(WARM_UP_LEFT).i32(-1).op(I32Add).set_global(WARM_UP_LEFT);
        code.get_global(WARM_UP_LEFT).op(I32Eqz).branch_if(2).op(Else);
        if self.dialect == Dialect::Wide {
            self.block_by_block(program);
        } else {
            self.lane(program);
            self.store_lane();
            self.code.op(I32Eqz).branch_if(2);
        }
        self.code.op(End).branch(0).op(End);
    }

    fn lane(&mut self, program: &Program) {
        let has_one_loop = self.dialect == Dialect::OneLoop;
        self.load_all();
        self.code.get(ADDRESS).set_global(LANE_ADDRESS).i32(0).set_global(HAS_JUMPED);
        for (number, block) in (0..).zip(program) {
            self.instructions(&block.instructions[..LOOP_BODY.start]);
            let code = &mut self.code;
            // In one loop, a jump notes its block and restarts the loop, whose switch goes there.
            if !has_one_loop {
                code.begin_loop();
            } else if number == 0 {
                code.i32(0).set(RESUME_BLOCK).begin_loop().switch(RESUME_BLOCK, BLOCKS).op(End);
            } else {
                code.op(End);
            }
            self.instructions(&block.instructions[LOOP_BODY]);
            self.code.get_global(HAS_JUMPED);
            let code = self.begin_jump(block).i32(-1).set_global(HAS_JUMPED);
            if has_one_loop {
                code.i32(number.into()).set(RESUME_BLOCK).branch(BLOCKS - number).op(End);
            } else {
                code.branch(1).op(End).op(End);
            }
            self.instructions(&block.instructions[LOOP_BODY.end..]);
        }
        if has_one_loop {
            self.code.op(End);
        }
        self.code.get_global(LANE_ADDRESS).set(ADDRESS);
    }

    /// Each loop over the lanes runs from one branch to the next.
    fn block_by_block(&mut self, program: &Program) {
        let jumped = offset(JUMPED_ROW);
        self.code.begin_loop().get(ADDRESS).i32(0).store_i32(jumped);
        for block in program {
            self.instructions(&block.instructions[..LOOP_BODY.start]);
            self.load_all();
            self.code.begin_loop();
            self.instructions(&block.instructions[LOOP_BODY]);
            self.code.get(ADDRESS).load_i32(jumped);
            self.begin_jump(block).get(ADDRESS).i32(-1).store_i32(jumped).branch(1).op(End).op(End);
            self.store_lane();
            self.code.branch_if(0).op(End);
            self.code.get(ADDRESS).i32(-ROW_BYTES).op(I32Add).set(ADDRESS).begin_loop();
            self.instructions(&block.instructions[LOOP_BODY.end..]);
        }
        self.load_all();
        self.store_lane();
        self.code.branch_if(0).op(End).op(Return);
    }

    /// Takes from the stack whether the lane has jumped, and opens an `if` for its jumping now.
    #[inline(never)]
    fn begin_jump(&mut self, block: &Block) -> &mut Function {
        let input = R0 + block.instructions[BRANCH_INPUT].destination;
        self.code.get(input).op(I32WrapI64).op(I32Or);
        self.code.i32(block.branch_mask.cast_signed()).op(I32And).op(I32Eqz).begin_if()
    }

    #[inline(never)]
    fn load(&mut self, register: u8) {
        if self.loaded & 1 << register == 0 {
            self.code.get(ADDRESS).load_i64(offset(register)).set(R0 + register);
        }
        self.loaded |= 1 << register;
    }

    #[inline(never)]
    fn load_all(&mut self) {
        (0..8).for_each(|register| self.load(register));
    }

    /// Moves on to the next lane, and leaves on the stack whether there is one.
    #[inline(never)]
    fn store_lane(&mut self) {
        for register in 0..8 {
            self.code.get(ADDRESS).get(R0 + register).store_i64(offset(register));
        }
        self.loaded = 0;
        self.code.get(ADDRESS).i32(8).op(I32Add).tee(ADDRESS).get_global(END_ADDRESS).op(I32Ne);
    }

    #[inline(never)]
    fn instructions(&mut self, instructions: &[Instruction]) {
        for &Instruction { op, destination, source, immediate } in instructions {
            self.load(destination);
            if op.has_source() {
                self.load(source);
            }
            let (d, s, code) = (R0 + destination, R0 + source, &mut self.code);
            match op {
                Op::UMulHigh | Op::SMulHigh => {
                    mul_high(code, self.dialect, d, s, op == Op::SMulHigh)
                }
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
}

fn offset(row: u8) -> i32 {
    ROW_BYTES * i32::from(row)
}

/// Without wide arithmetic, this is long multiplication on 32-bit halves. With signed high halves
/// and signed carries the same steps give the signed product.
fn mul_high(code: &mut Function, dialect: Dialect, d: u8, s: u8, signed: bool) -> &mut Function {
    if dialect == Dialect::Wide {
        return code.get(d).get(s).mul_wide(signed).set(PARTIAL).op(Drop).get(PARTIAL);
    }
    let shift = if signed { I64ShrSigned } else { I64ShrUnsigned };
    // Each half is made only when it is needed, since registers are scarce. The engines differ in
    // the order that spares them most, and in the cheapest way to a low half.
    if dialect == Dialect::OneLoop {
        code.get(d).mask_low().tee(D_LOW).get(s).mask_low().tee(S_LOW);
        code.op(I64Mul).i64(32).op(I64ShrUnsigned);
        code.get(d).i64(32).op(shift).tee(D_HIGH).get(S_LOW).op(I64Mul).op(I64Add).tee(PARTIAL);
        code.mask_low().get(s).i64(32).op(shift).tee(S_HIGH).get(D_LOW).op(I64Mul).op(I64Add);
        code.i64(32).op(shift).get(D_HIGH).get(S_HIGH).op(I64Mul).get(PARTIAL).i64(32).op(shift);
    } else {
        code.get(s).wrap_low().tee(S_LOW).get(d).wrap_low().tee(D_LOW);
        code.op(I64Mul).i64(32).op(I64ShrUnsigned);
        code.get(S_LOW).get(d).i64(32).op(shift).tee(D_HIGH).op(I64Mul).op(I64Add).set(PARTIAL);
        code.get(D_LOW).get(s).i64(32).op(shift).tee(S_HIGH).op(I64Mul);
        code.get(D_HIGH).get(S_HIGH).op(I64Mul).set(D_HIGH);
        code.get(PARTIAL).wrap_low().op(I64Add).i64(32).op(shift);
        code.get(PARTIAL).i64(32).op(shift).get(D_HIGH);
    }
    code.op(I64Add).op(I64Add)
}
