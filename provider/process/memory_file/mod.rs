//! A path at which a child program reads what is only in the provider's memory, so that no kill can leave it behind.
//!
//! It can be read any number of times until it is dropped, by one reader at a time. Those that are made for one private
//! directory have one parent, which on Windows is not that directory.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::MemoryFile;
#[cfg(windows)]
pub use windows::MemoryFile;
