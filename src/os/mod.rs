//! Threads, and facts about the process, its user and the machine.
