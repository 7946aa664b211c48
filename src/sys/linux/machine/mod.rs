//! Memory, processors and load, from the text files in `/proc` and `/sys`.

mod cgroup;
mod load;
mod memory;
mod processors;
mod text;

pub use load::{load_averages, uptime};
pub use memory::{available_memory, free_memory, memory_limit, resident_memory, total_memory};
pub use processors::{parallelism, processors};
