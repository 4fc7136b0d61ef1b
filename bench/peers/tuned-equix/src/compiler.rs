//! Compiles a program to x86-64. Its registers are r8 to r15, and rdi points at the lane.

#![expect(clippy::useless_conversion, reason = "`dynasm!` converts every register's number")]

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, DynasmLabelApi, ExecutableBuffer, dynasm};
use postern_equix::hashx::program::{BRANCH_INPUT, Instruction, LOOP_BODY, Op, Program};
use postern_equix::hashx::{KERNEL_LANES, KernelMemory};
use std::error::Error;

type Assembler = dynasmrt::Assembler<X64Relocation>;

const ROW_BYTES: i32 = 8 * KERNEL_LANES as i32;

pub struct Kernel(ExecutableBuffer);

impl Kernel {
    pub fn compile(program: &Program) -> Result<Self, Box<dyn Error>> {
        if !cfg!(all(target_arch = "x86_64", unix)) {
            return Err("this peer needs x86-64".into());
        }
        let mut code = Assembler::new()?;
        dynasm!(code; .arch x64; push r12; push r13; push r14; push r15);
        dynasm!(code; .arch x64; lea rcx, [rdi + ROW_BYTES]; ->lane:; xor esi, esi);
        for row in 0..8u8 {
            dynasm!(code; .arch x64; mov Rq(8 + row), [rdi + ROW_BYTES * i32::from(row)]);
        }
        for block in program {
            emit(&mut code, &block.instructions[..LOOP_BODY.start]);
            let target = code.new_dynamic_label();
            dynasm!(code; .arch x64; =>target);
            emit(&mut code, &block.instructions[LOOP_BODY]);
            let input = 8 + block.instructions[BRANCH_INPUT].destination;
            // esi is all ones once the lane has jumped.
            dynasm!(code; .arch x64
                ; mov eax, esi; or eax, Rd(input); test eax, block.branch_mask.cast_signed()
                ; jnz >onward; mov esi, -1; jmp =>target; onward:
            );
            emit(&mut code, &block.instructions[LOOP_BODY.end..]);
        }
        for row in 0..8u8 {
            dynasm!(code; .arch x64; mov [rdi + ROW_BYTES * i32::from(row)], Rq(8 + row));
        }
        dynasm!(code; .arch x64; add rdi, 8; cmp rdi, rcx; jne ->lane);
        dynasm!(code; .arch x64; pop r15; pop r14; pop r13; pop r12; ret);
        Ok(Self(code.finalize().map_err(|_| "the code cannot be made executable")?))
    }

    pub fn run(&self, memory: &mut KernelMemory) {
        // SAFETY: the buffer starts with a function of this type, which touches only `memory`.
        let run: extern "C" fn(&mut KernelMemory) = unsafe { std::mem::transmute(self.0.as_ptr()) };
        run(memory);
    }
}

fn emit(code: &mut Assembler, instructions: &[Instruction]) {
    for &Instruction { op, destination, source, immediate } in instructions {
        let (d, s) = (8 + destination, 8 + source);
        match op {
            Op::UMulHigh => dynasm!(code; .arch x64; mov rax, Rq(d); mul Rq(s); mov Rq(d), rdx),
            Op::SMulHigh => dynasm!(code; .arch x64; mov rax, Rq(d); imul Rq(s); mov Rq(d), rdx),
            Op::Mul => dynasm!(code; .arch x64; imul Rq(d), Rq(s)),
            Op::Sub => dynasm!(code; .arch x64; sub Rq(d), Rq(s)),
            Op::Xor => dynasm!(code; .arch x64; xor Rq(d), Rq(s)),
            // `lea d, [d + s * scale]`, in bytes: the macro would add a displacement.
            Op::AddShift => {
                let scaled = (immediate as u8) << 6 | source << 3 | destination;
                code.extend([0x4f, 0x8d, destination << 3 | 4, scaled]);
            }
            Op::RotateRight => dynasm!(code; .arch x64; ror Rq(d), immediate as i8),
            Op::AddConst => dynasm!(code; .arch x64; add Rq(d), immediate),
            Op::XorConst => dynasm!(code; .arch x64; xor Rq(d), immediate),
        }
    }
}
