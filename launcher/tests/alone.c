/* A static program that needs no static libc.  It is only looked at. */
void _start(void) { __builtin_trap(); }
