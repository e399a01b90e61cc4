//! A stack that native code can push on and pop off: a `Vec`, kept as three pointers in a known order.

use std::mem::{ManuallyDrop, offset_of};
use std::ops::Deref;

/// `start..end` is the allocation of a `Vec`, and `start..top` is initialised.
#[repr(C)]
pub struct Stack<T: Copy> {
    start: *mut T,
    top: *mut T,
    end: *mut T,
}

/// Where the pointers of a stack lie in what holds it.
#[derive(Clone, Copy)]
pub struct StackLayout {
    pub start: usize,
    pub top: usize,
    pub end: usize,
}

impl StackLayout {
    pub(crate) const fn at(offset: usize) -> Self {
        Self {
            start: offset + offset_of!(Stack<u8>, start),
            top: offset + offset_of!(Stack<u8>, top),
            end: offset + offset_of!(Stack<u8>, end),
        }
    }
}

// SAFETY: it owns its items as a `Vec` does.
unsafe impl<T: Copy + Send> Send for Stack<T> {}

impl<T: Copy> From<Vec<T>> for Stack<T> {
    fn from(items: Vec<T>) -> Self {
        let mut items = ManuallyDrop::new(items);
        let start = items.as_mut_ptr();
        Self { start, top: start.wrapping_add(items.len()), end: start.wrapping_add(items.capacity()) }
    }
}

impl<T: Copy> Default for Stack<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T: Copy> Drop for Stack<T> {
    fn drop(&mut self) {
        self.take();
    }
}

impl<T: Copy> Deref for Stack<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: these items are initialised, and `self` owns them.
        unsafe { std::slice::from_raw_parts(self.start, distance(self.start, self.top)) }
    }
}

#[inline(always)]
fn distance<T>(low: *mut T, high: *mut T) -> usize {
    (high.addr() - low.addr()) / size_of::<T>()
}

impl<T: Copy> Stack<T> {
    pub fn capacity(&self) -> usize {
        distance(self.start, self.end)
    }

    /// Leaves it empty.
    pub fn take(&mut self) -> Vec<T> {
        let old = ManuallyDrop::new(std::mem::take(self));
        // SAFETY: these are the parts of a `Vec`, which nothing else owns any more.
        unsafe { Vec::from_raw_parts(old.start, old.len(), old.capacity()) }
    }

    /// For all that is rare.
    pub fn edit<R>(&mut self, change: impl FnOnce(&mut Vec<T>) -> R) -> R {
        let mut items = self.take();
        let result = change(&mut items);
        *self = items.into();
        result
    }

    #[cold]
    #[inline(never)]
    fn reserve(&mut self, count: usize) {
        self.edit(|items| items.reserve(count));
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        self.push_under(item, 0, |_| item);
    }

    /// Pushes `item(0)` to `item(count - 1)`, and then `last`.
    #[inline(always)]
    pub fn push_under(&mut self, last: T, count: usize, item: impl Fn(usize) -> T) {
        if distance(self.top, self.end) <= count {
            self.reserve(count.saturating_add(1));
        }
        let top = self.top;
        // SAFETY: there is room for `count + 1` items.
        unsafe {
            for index in 0..count {
                top.add(index).write(item(index));
            }
            top.add(count).write(last);
            self.top = top.add(count + 1);
        }
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        self.pop_many(1).map(|items| items[0])
    }

    /// The newest `count` items, oldest first.
    #[inline(always)]
    pub fn pop_many(&mut self, count: usize) -> Option<&[T]> {
        if self.len() < count {
            return None;
        }
        // SAFETY: so many items are initialised, and nothing overwrites them while `self` is borrowed.
        unsafe {
            self.top = self.top.sub(count);
            Some(std::slice::from_raw_parts(self.top, count))
        }
    }
}
