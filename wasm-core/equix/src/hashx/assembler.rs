//! The subset of WebAssembly's binary format that the emitter needs.

use alloc::vec;
use alloc::vec::Vec;

#[derive(Clone, Copy)]
pub enum Opcode {
    Else = 0x05,
    End = 0x0b,
    I32Eqz = 0x45,
    I32Ne = 0x47,
    I32Add = 0x6a,
    I32And = 0x71,
    I32Or = 0x72,
    I64Add = 0x7c,
    I64Sub = 0x7d,
    I64Mul = 0x7e,
    I64Xor = 0x85,
    I64Shl = 0x86,
    I64ShrSigned = 0x87,
    I64ShrUnsigned = 0x88,
    I64RotateRight = 0x8a,
    I32WrapI64 = 0xa7,
    I64ExtendUnsigned = 0xad,
}

const I32: u8 = 0x7f;
const I64: u8 = 0x7e;
const NO_RESULT: u8 = 0x40;
const ALIGN_8: u8 = 3;

/// The body of a function that takes two `i32` (locals 0 and 1) and returns nothing.
pub struct Function(Vec<u8>);

impl Function {
    /// After the parameters come the `i32` locals, then the `i64` locals.
    pub fn new(i32_locals: u8, i64_locals: u8) -> Self {
        let mut bytes = Vec::with_capacity(12 * 1024);
        bytes.extend([2, i32_locals, I32, i64_locals, I64]);
        Self(bytes)
    }

    pub fn op(&mut self, opcode: Opcode) -> &mut Self {
        self.raw([opcode as u8])
    }

    pub fn begin_loop(&mut self) -> &mut Self {
        self.raw([0x03, NO_RESULT])
    }

    pub fn begin_if(&mut self) -> &mut Self {
        self.raw([0x04, NO_RESULT])
    }

    /// Opens `cases` nested blocks and a `br_table`, which jumps past `End` number `local`, from 0.
    pub fn switch(&mut self, local: u8, cases: u8) -> &mut Self {
        for _ in 0..cases {
            self.raw([0x02, NO_RESULT]);
        }
        self.get(local).raw([0x0e, cases - 1]);
        self.0.extend(0..cases);
        self
    }

    pub fn branch(&mut self, depth: u8) -> &mut Self {
        self.raw([0x0c, depth])
    }

    pub fn branch_if(&mut self, depth: u8) -> &mut Self {
        self.raw([0x0d, depth])
    }

    pub fn get(&mut self, local: u8) -> &mut Self {
        self.raw([0x20, local])
    }

    pub fn set(&mut self, local: u8) -> &mut Self {
        self.raw([0x21, local])
    }

    pub fn tee(&mut self, local: u8) -> &mut Self {
        self.raw([0x22, local])
    }

    pub fn load_i64(&mut self, offset: i32) -> &mut Self {
        self.raw([0x29, ALIGN_8]).number(offset)
    }

    pub fn store_i64(&mut self, offset: i32) -> &mut Self {
        self.raw([0x37, ALIGN_8]).number(offset)
    }

    pub fn i32(&mut self, value: i32) -> &mut Self {
        self.raw([0x41]).number(value)
    }

    /// Pushes `value` sign-extended.
    pub fn i64(&mut self, value: i32) -> &mut Self {
        self.raw([0x42]).number(value)
    }

    /// A module that imports `host.memory` and exports this function as `run`.
    pub fn into_module(mut self) -> Vec<u8> {
        self.op(Opcode::End);
        let mut code = vec![1];
        push_sized(&mut code, &self.0);

        let mut module = b"\0asm\x01\0\0\0".to_vec();
        let sections: [(u8, &[u8]); 5] = [
            (1, &[1, 0x60, 2, I32, I32, 0]),        // types: (i32, i32) -> ()
            (2, b"\x01\x04host\x06memory\x02\0\0"), // imports: a memory of any size
            (3, &[1, 0]),                           // functions: one, of that type
            (7, b"\x01\x03run\0\0"),                // exports: that function
            (10, &code),
        ];
        for (id, content) in sections {
            module.push(id);
            push_sized(&mut module, content);
        }
        module
    }

    // Inlined at each of the emitter's calls, these two would be a tenth of what a visitor downloads.
    #[inline(never)]
    fn raw<const LENGTH: usize>(&mut self, bytes: [u8; LENGTH]) -> &mut Self {
        self.0.extend_from_slice(&bytes);
        self
    }

    #[inline(never)]
    fn number(&mut self, value: i32) -> &mut Self {
        push_leb128(&mut self.0, value);
        self
    }
}

fn push_sized(bytes: &mut Vec<u8>, content: &[u8]) {
    push_leb128(bytes, content.len() as i32);
    bytes.extend_from_slice(content);
}

/// The signed form, which for a value that is not negative is a valid unsigned form too.
fn push_leb128(bytes: &mut Vec<u8>, mut value: i32) {
    while !(-64..64).contains(&value) {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8 & 0x7f);
}
