//! The relocations of position-independent code in the small code model, as the ELF supplements of x86-64 and AArch64
//! define them. Both are compiled everywhere, so that both are tested.

use object::elf;

/// The addresses that a relocation may need.
#[derive(Clone, Copy)]
pub struct Addresses {
    /// Of what is patched.
    pub place: i64,
    pub symbol: i64,
    /// Of a word that holds the symbol's address. Only a global symbol has one.
    pub slot: Option<i64>,
    /// Of the symbol, or if it may be out of a call's reach, of a stub that jumps there.
    pub callee: i64,
    pub addend: i64,
}

pub struct Processor {
    /// Code that jumps to the address in the eight bytes after it.
    pub jump: [u8; 8],
    /// Patches the start of the bytes. Gives `None` if the kind is unknown or the value does not fit.
    pub apply: fn(u32, Addresses, &mut [u8]) -> Option<()>,
}

/// `jmp [rip + 2]`, `ud2`
const X86_64: Processor = Processor { jump: [0xff, 0x25, 2, 0, 0, 0, 0x0f, 0x0b], apply: apply_x86_64 };
/// `ldr x16, .+8`, `br x16`
const AARCH64: Processor = Processor { jump: [0x50, 0, 0, 0x58, 0, 0x02, 0x1f, 0xd6], apply: apply_aarch64 };
pub const NATIVE: Processor = if cfg!(target_arch = "x86_64") { X86_64 } else { AARCH64 };

fn store_32(bytes: &mut [u8], value: i64) -> Option<()> {
    *bytes.first_chunk_mut()? = i32::try_from(value).ok()?.to_le_bytes();
    Some(())
}

fn store_64(bytes: &mut [u8], value: i64) -> Option<()> {
    *bytes.first_chunk_mut()? = value.to_le_bytes();
    Some(())
}

fn apply_x86_64(kind: u32, Addresses { place, symbol, slot, callee, addend }: Addresses, at: &mut [u8]) -> Option<()> {
    match kind {
        elf::R_X86_64_64 => store_64(at, symbol + addend),
        elf::R_X86_64_PC64 => store_64(at, symbol + addend - place),
        elf::R_X86_64_PC32 => store_32(at, symbol + addend - place),
        elf::R_X86_64_PLT32 => store_32(at, callee + addend - place),
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
            store_32(at, slot? + addend - place)
        }
        _ => None,
    }
}

/// Fills the field of an instruction that is `width` bits wide and starts at bit `shift`.
fn store_field(instruction: &mut [u8], value: i64, shift: u32, width: u32) -> Option<()> {
    let (bytes, mask) = (instruction.first_chunk_mut()?, (1u32 << width) - 1);
    *bytes = (u32::from_le_bytes(*bytes) & !(mask << shift) | (value as u32 & mask) << shift).to_le_bytes();
    Some(())
}

fn apply_aarch64(kind: u32, Addresses { place, symbol, slot, callee, addend }: Addresses, at: &mut [u8]) -> Option<()> {
    let signed = |value: i64, width: u32| (-1 << (width - 1)..1 << (width - 1)).contains(&value).then_some(value);
    let page = |at: &mut [u8], target: i64| {
        let pages = signed((target >> 12) - (place >> 12), 21)?;
        store_field(at, pages, 29, 2).and(store_field(at, pages >> 2, 5, 19))
    };
    let in_page = |at: &mut [u8], target: i64, scale: u32| store_field(at, (target & 0xfff) >> scale, 10, 12);
    let target = symbol + addend;
    match kind {
        elf::R_AARCH64_ABS64 => store_64(at, target),
        elf::R_AARCH64_PREL64 => store_64(at, target - place),
        elf::R_AARCH64_PREL32 => store_32(at, target - place),
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => {
            store_field(at, signed((callee + addend - place) >> 2, 26)?, 0, 26)
        }
        elf::R_AARCH64_ADR_PREL_PG_HI21 => page(at, target),
        elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => in_page(at, target, 0),
        elf::R_AARCH64_LDST16_ABS_LO12_NC => in_page(at, target, 1),
        elf::R_AARCH64_LDST32_ABS_LO12_NC => in_page(at, target, 2),
        elf::R_AARCH64_LDST64_ABS_LO12_NC => in_page(at, target, 3),
        elf::R_AARCH64_LDST128_ABS_LO12_NC => in_page(at, target, 4),
        elf::R_AARCH64_ADR_GOT_PAGE => page(at, slot?),
        elf::R_AARCH64_LD64_GOT_LO12_NC => in_page(at, slot?, 3),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patched(processor: &Processor, kind: u32, instruction: u32, symbol: i64) -> Option<u32> {
        let addresses = Addresses { place: 0x10_0ffc, symbol, slot: Some(0x11_0018), callee: symbol, addend: 0 };
        let mut bytes = instruction.to_le_bytes();
        (processor.apply)(kind, addresses, &mut bytes).map(|()| u32::from_le_bytes(bytes))
    }

    /// The encodings are those that `llvm-mc -triple aarch64` gives for the instruction beside each.
    #[test]
    fn aarch64_instructions_get_their_operands() {
        for (kind, instruction, symbol, expected) in [
            (elf::R_AARCH64_CALL26, 0x9400_0000, 0x10_0ff4, 0x97ff_fffe), // bl #-8
            (elf::R_AARCH64_ADR_PREL_PG_HI21, 0x9000_0001, 0x10_5000, 0xb000_0021), // adrp x1, #0x5000
            (elf::R_AARCH64_ADD_ABS_LO12_NC, 0x9100_0021, 0x10_5123, 0x9104_8c21), // add x1, x1, #0x123
            (elf::R_AARCH64_LDST128_ABS_LO12_NC, 0x3dc0_0020, 0x10_5120, 0x3dc0_4820), // ldr q0, [x1, #0x120]
            (elf::R_AARCH64_ADR_GOT_PAGE, 0x9000_0001, 0, 0x9000_0081),   // adrp x1, #0x10000
            (elf::R_AARCH64_LD64_GOT_LO12_NC, 0xf940_0021, 0, 0xf940_0c21), // ldr x1, [x1, #0x18]
        ] {
            assert_eq!(patched(&AARCH64, kind, instruction, symbol), Some(expected), "kind {kind}");
        }
    }

    #[test]
    fn a_target_out_of_reach_is_refused() {
        assert_eq!(patched(&AARCH64, elf::R_AARCH64_CALL26, 0x9400_0000, 0x10_0ffc + (1 << 27)), None);
        assert_eq!(patched(&X86_64, elf::R_X86_64_PC32, 0, 0x10_0ffc + (1 << 31)), None);
        assert_eq!(patched(&X86_64, elf::R_X86_64_PC32, 0, 0x10_0ffb + (1 << 31)), Some(0x7fff_ffff));
    }
}
