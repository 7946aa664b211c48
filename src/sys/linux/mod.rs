//! What is particular to Linux.
