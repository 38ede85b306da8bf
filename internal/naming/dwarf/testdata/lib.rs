#![no_std]
#![allow(named_asm_labels)]
pub mod geo {
    #[inline(always)]
    pub fn leaf() {
        unsafe { core::arch::asm!(".globl mark_leaf", "mark_leaf: nop") };
    }
}

#[no_mangle]
pub extern "C" fn _start() {
    geo::leaf();
}
