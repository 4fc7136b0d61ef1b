//! The subset of WebAssembly's binary format that the emitter needs.

use alloc::vec;
use alloc::vec::Vec;

#[derive(Clone, Copy)]
pub enum Opcode {
    Else = 0x05,
    End = 0x0b,
    Return = 0x0f,
    Drop = 0x1a,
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
}

const I32: u8 = 0x7f;
const I64: u8 = 0x7e;
const NO_RESULT: u8 = 0x40;
const ALIGN_4: u8 = 2;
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
        self.byte(opcode as u8)
    }

    pub fn begin_loop(&mut self) -> &mut Self {
        self.pair(0x03, NO_RESULT)
    }

    pub fn begin_if(&mut self) -> &mut Self {
        self.pair(0x04, NO_RESULT)
    }

    /// Opens `cases` nested blocks and a `br_table`, which jumps past `End` number `local`, from 0.
    #[inline(never)]
    pub fn switch(&mut self, local: u8, cases: u8) -> &mut Self {
        for _ in 0..cases {
            self.pair(0x02, NO_RESULT);
        }
        (0..cases).fold(self.get(local).pair(0x0e, cases - 1), Self::byte)
    }

    pub fn branch(&mut self, depth: u8) -> &mut Self {
        self.pair(0x0c, depth)
    }

    pub fn branch_if(&mut self, depth: u8) -> &mut Self {
        self.pair(0x0d, depth)
    }

    pub fn get(&mut self, local: u8) -> &mut Self {
        self.pair(0x20, local)
    }

    pub fn set(&mut self, local: u8) -> &mut Self {
        self.pair(0x21, local)
    }

    pub fn tee(&mut self, local: u8) -> &mut Self {
        self.pair(0x22, local)
    }

    pub fn get_global(&mut self, global: u8) -> &mut Self {
        self.pair(0x23, global)
    }

    pub fn set_global(&mut self, global: u8) -> &mut Self {
        self.pair(0x24, global)
    }

    pub fn load_i32(&mut self, offset: i32) -> &mut Self {
        self.pair(0x28, ALIGN_4).number(offset)
    }

    pub fn store_i32(&mut self, offset: i32) -> &mut Self {
        self.pair(0x36, ALIGN_4).number(offset)
    }

    pub fn load_i64(&mut self, offset: i32) -> &mut Self {
        self.pair(0x29, ALIGN_8).number(offset)
    }

    pub fn store_i64(&mut self, offset: i32) -> &mut Self {
        self.pair(0x37, ALIGN_8).number(offset)
    }

    pub fn i32(&mut self, value: i32) -> &mut Self {
        self.byte(0x41).number(value)
    }

    /// Pushes `value` sign-extended.
    pub fn i64(&mut self, value: i32) -> &mut Self {
        self.byte(0x42).number(value)
    }

    /// A word's low half, by way of an `i32`.
    pub fn wrap_low(&mut self) -> &mut Self {
        self.pair(0xa7, 0xad)
    }

    /// A word's low half, by an `and`.
    #[inline(never)]
    pub fn mask_low(&mut self) -> &mut Self {
        self.0.extend_from_slice(&[0x42, 0xff, 0xff, 0xff, 0xff, 0x0f, 0x83]);
        self
    }

    /// Pushes the product's low word, and then its high word.
    pub fn mul_wide(&mut self, is_signed: bool) -> &mut Self {
        self.pair(0xfc, if is_signed { 21 } else { 22 })
    }

    /// A module that imports `host.memory`, has four `i32` globals, and exports this as `run`.
    pub fn into_module(mut self) -> Vec<u8> {
        self.op(Opcode::End);
        let mut code = vec![1];
        push_sized(&mut code, &self.0);

        // The sections before the code: each has its number, its size and a count of entries.
        let mut module = concat!(
            "\0asm\x01\0\0\0",
            "\x01\x06\x01\x60\x02\x7f\x7f\0", // types: (i32, i32) -> ()
            "\x02\x10\x01\x04host\x06memory\x02\0\0", // imports: a memory of any size
            "\x03\x02\x01\0",                 // functions: one, of that type
            "\x06\x15\x04",                   // globals: each a mutable i32, from 0
            "\x7f\x01\x41\0\x0b\x7f\x01\x41\0\x0b\x7f\x01\x41\0\x0b\x7f\x01\x41\0\x0b",
            "\x07\x07\x01\x03run\0\0", // exports: that function
            "\x0a",
        )
        .as_bytes()
        .to_vec();
        push_sized(&mut module, &code);
        module
    }

    // Inlined at each of the emitter's calls, these would be a tenth of what a visitor downloads.
    #[inline(never)]
    fn byte(&mut self, byte: u8) -> &mut Self {
        self.0.push(byte);
        self
    }

    #[inline(never)]
    fn pair(&mut self, first: u8, second: u8) -> &mut Self {
        self.byte(first).byte(second)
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
#[inline(never)]
fn push_leb128(bytes: &mut Vec<u8>, mut value: i32) {
    while !(-64..64).contains(&value) {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8 & 0x7f);
}
